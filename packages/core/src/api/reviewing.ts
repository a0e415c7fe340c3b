import { InvalidSpecError } from '../errors.ts';
import { isBackground, type ApplyOptions } from '../model/operations.ts';
import type { Pins } from '../model/pins.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { withFields } from '../plan/review/fields.ts';
import { sized } from '../plan/sizes.ts';
import { checkReleases } from '../resources/lookup/software-releases.ts';
import { resourceChanges } from '../resources/review/resource-changes.ts';
import { clusterData } from '../state/cluster-data.ts';
import { currentState } from '../state/liveness.ts';
import { NO_PINS } from '../state/store.ts';
import type { PlanView } from './contract.ts';
import type { WriteDeps } from './planning.ts';
import { planApply } from './unprotecting.ts';

/** The plan of an apply, with what a reviewer needs. None of that is part of its id, as it follows from the two files. */
async function reviewed(
  deps: WriteDeps,
  wanted: ClusterSpec,
  cluster: ClusterRecord | undefined,
  options: ApplyOptions,
): Promise<PlanView> {
  const { store, settings } = deps;
  const plan = await planApply(deps, wanted, cluster, { ...options, priced: true });
  const { id, changes, rounds = 0, cost, notes = [], situation } = plan;
  if (changes.length === 0) return { id, changes, resources: [], rounds, cost, notes };

  const hash = cluster?.appliedSpecHash;
  const applied = hash === undefined ? undefined : (situation?.specs.get(hash) ?? (await store.spec(hash)));
  const view = { id, changes: withFields(changes, { wanted, applied, situation }), resources: [], rounds, cost, notes };
  if (!situation) return view;

  const pins = cluster ? await store.pins(cluster.id) : NO_PINS;
  const planned = { ...pins, placements: situation.placements };
  const dataOf = (spec: ClusterSpec, own: Pins) =>
    clusterData(
      settings,
      { name: wanted.name, id: cluster?.id ?? '<id>' },
      { spec: sized(spec, situation.nodes), pins: own, nodes: [] },
    );
  const [resources, releases] = await Promise.all([
    resourceChanges(deps.costAws, applied && dataOf(applied, pins), dataOf(wanted, planned)),
    checkReleases(settings, wanted, planned, situation.versions),
  ]);
  if (releases.problems.length > 0) throw new InvalidSpecError(releases.problems);
  return { ...view, resources, notes: [...notes, ...releases.notes] };
}

export async function reviewPlan(deps: WriteDeps, wanted: ClusterSpec, options: ApplyOptions): Promise<PlanView> {
  const cluster = (await deps.store.cluster(wanted.name))?.data;
  const holder =
    cluster?.lock === undefined ? undefined : (await deps.store.operation(cluster.name, cluster.lock))?.data;
  const waits = holder && isBackground(holder) && (await currentState(deps, holder)).state === 'running';
  const view = await reviewed(deps, wanted, cluster, options);
  if (!waits) return view;
  const note = `Operation ${holder.id} (${holder.kind}) is running. An apply waits for it, and then plans again.`;
  return { ...view, waitFor: holder.id, notes: [...(view.notes ?? []), note] };
}
