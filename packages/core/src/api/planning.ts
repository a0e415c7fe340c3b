import { randomUUID } from 'node:crypto';
import type { Ec2 } from '../aws/ec2.ts';
import { digest } from '../digest.ts';
import { InvalidSpecError, type Problem } from '../errors.ts';
import type { Change } from '../model/change.ts';
import type { Cluster } from '../model/cluster.ts';
import { withoutCopyTo } from '../model/fields/copy-to.ts';
import type { ApplyOptions } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { inheritedId } from '../plan/adoption.ts';
import { findDrift, withDrift, type Drift } from '../plan/drift.ts';
import { healthChanges } from '../plan/health.ts';
import { planChanges } from '../plan/plan.ts';
import { refusals } from '../plan/refusals.ts';
import { revisionNotes, wantedRevisions } from '../plan/revisions.ts';
import { roundNotes, roundsOf } from '../plan/round-count.ts';
import { specHashesOf, withDepartingGroups, withRequest, type Situation } from '../plan/situation.ts';
import { sized } from '../plan/sizes.ts';
import { placementsToKeep, wantedVersions } from '../plan/versions.ts';
import { isPartOfReplacement, nodeWork } from '../plan/work.ts';
import { estimateCost } from '../resources/cost/cost.ts';
import { withDeadline, type CostAws } from '../resources/cost/deadline.ts';
import type { PriceList } from '../resources/cost/price-list.ts';
import { checkQuotas, quotasAtMax } from '../resources/cost/quotas.ts';
import { droppedTagNotes } from '../resources/dropped-tags.ts';
import { observe, type ObserveCalls } from '../resources/ec2/observe.ts';
import type { ResolvePlacements } from '../resources/lookup/resolve.ts';
import type { Settings } from '../settings.ts';
import { clusterData, ownerOf } from '../state/cluster-data.ts';
import type { StateDeps } from '../state/liveness.ts';
import type { ReferencedSecrets } from '../state/secrets/referenced.ts';
import { NO_PINS } from '../state/store.ts';
import type { GuardedWrite } from '../state/table.ts';
import { requireProtectionKept } from './consents.ts';
import type { PlanView } from './contract.ts';
import { checkJoins } from './joins.ts';
import { checkNodeNames } from './node-names.ts';

export interface WriteDeps extends StateDeps {
  readonly settings: Settings;
  readonly ec2: ObserveCalls & Pick<Ec2, 'DescribeSnapshots'>;
  readonly resolvePlacements: ResolvePlacements;
  readonly references: Pick<ReferencedSecrets, 'check'>;
  readonly checkDestination: (spec: ClusterSpec) => Promise<Problem[]>;
  readonly costAws: CostAws;
  readonly priceList: PriceList;
  readonly ruleDrift: (cluster: Cluster) => Promise<Change[]>;
}

export interface Plan extends PlanView {
  readonly clusterId: string;
  /** Commit these with the cluster. */
  readonly guards: GuardedWrite[];
  readonly situation: Situation;
  readonly drift?: Drift;
}

const problemsOf = (error: unknown): { problems: readonly Problem[] } => {
  if (error instanceof InvalidSpecError) return error;
  throw error;
};

/** The one planner behind `plan` and `apply`: the file, the records and what AWS reports. It changes nothing. */
export async function makePlan(
  deps: WriteDeps,
  wanted: ClusterSpec,
  cluster: ClusterRecord | undefined,
  options: ApplyOptions & { readonly priced?: boolean; readonly restoring?: boolean },
): Promise<Plan> {
  const { store, settings } = deps;
  const upgrade = options.upgrade ?? false;
  // A restore chooses among the kept volumes itself.
  const adopting =
    !options.restoring && Object.values(wanted.groups).some(({ volumes }) => Object.keys(volumes).length > 0);
  const [names, allKept, inventory, pins] = await Promise.all([
    checkNodeNames(store, wanted),
    adopting ? store.keptVolumes() : [],
    cluster && store.inventory(cluster.id),
    cluster ? store.pins(cluster.id) : NO_PINS,
  ]);
  const owner = cluster && ownerOf(settings, cluster);
  const nodes = inventory?.nodes ?? [];
  const inUse = new Set(inventory?.volumes.map(({ volumeId }) => volumeId));
  const volumes = allKept.filter((one) => one.cluster === wanted.name && !inUse.has(one.volumeId));
  const [resolved, specs, observed] = await Promise.all([
    deps
      .resolvePlacements(wanted, { previous: placementsToKeep(pins, nodes, upgrade), owner })
      .then((placements) => ({ placements, problems: [] }), problemsOf),
    store.specs([cluster?.appliedSpecHash, ...specHashesOf(nodes)]),
    owner && inventory && observe(deps, owner, { nodes, volumes: [...inventory.volumes, ...volumes] }),
  ]);
  // A restore makes no copy, so it must not wait for a bucket to be mended.
  const used = options.restoring ? withoutCopyTo(wanted) : wanted;
  const outside = await Promise.all([deps.references.check(used), deps.checkDestination(used)]);
  const problems = [...names.problems, ...resolved.problems, ...outside.flat()];
  if (problems.length > 0 || !('placements' in resolved)) throw new InvalidSpecError(problems);

  const applied = specs.get(cluster?.appliedSpecHash ?? '');
  const present = sized(wanted, nodes);
  const spec = withDepartingGroups(present, nodes, specs, applied);
  const recorded: Situation = {
    spec,
    specs,
    placements: { ...pins.placements, ...resolved.placements },
    versions: wantedVersions(settings, spec, nodes, upgrade),
    revisions: wantedRevisions({ spec, applied, nodes, pins, updateNodes: options.updateNodes }),
    nodes: withRequest(nodes, options.replace),
    nodeNamed: (name) => (inventory?.has(name) ? inventory.node(name) : undefined),
    volumesOf: (node) => inventory?.volumesOf(node) ?? [],
  };
  const drift = observed && findDrift(recorded, observed);
  const situation = drift ? withDrift(recorded, drift) : recorded;
  const joins = await checkJoins(store, { spec: wanted, record: cluster, versions: recorded.versions });
  const input = { situation, applied, kept: { volumes, clusterId: cluster?.id, observed } };
  // A restore or a recovery goes back to a file that has worked, and is what mends a lost quorum.
  const refused = [...(options.restoring ? [] : refusals(input, pins.placements, !options.replace)), ...joins.problems];
  if (refused.length > 0) throw new InvalidSpecError(refused);

  const adoptable = cluster?.id ?? inheritedId(wanted, volumes);
  const kept = { volumes, clusterId: adoptable };
  const work = nodeWork(situation).filter((one) => !options.replace || isPartOfReplacement(one));
  const settled = cluster && applied && cluster.specHash === cluster.appliedSpecHash;
  const changes = [
    ...planChanges({ situation, wanted, cluster, applied, drift, kept }, work),
    ...(settled
      ? await deps.ruleDrift(clusterData(settings, cluster, { spec: sized(applied, nodes), pins, nodes }))
      : []),
  ];
  if (!options.restoring) await requireProtectionKept(store, cluster, wanted, changes);
  const id = digest(cluster?.id, cluster?.revision, wanted, changes).slice(0, 32);
  const clusterId = adoptable ?? randomUUID();

  const [aws, { placements }] = [withDeadline(deps.costAws), resolved];
  const planned = clusterData(
    settings,
    { name: wanted.name, id: clusterId },
    { spec: present, pins: { ...pins, placements }, nodes: [] },
  );
  const [quotas, beyond, cost] = await Promise.all([
    changes.length > 0 ? checkQuotas({ aws, settings, cluster: planned }) : undefined,
    changes.length > 0 && options.priced ? quotasAtMax({ aws, settings, cluster: planned }) : [],
    options.priced
      ? estimateCost(
          aws,
          deps.priceList,
          { spec: present, placements },
          applied && { spec: sized(applied, nodes), placements: pins.placements },
        )
      : undefined,
  ]);
  if (quotas?.problems.length) throw new InvalidSpecError(quotas.problems);
  const rounds = options.priced ? [...roundsOf(situation, work)].length : undefined;
  const notes = [
    ...roundNotes(situation, work, rounds),
    ...(quotas ? [...quotas.notes, ...droppedTagNotes(wanted)] : []),
    ...beyond,
    ...revisionNotes(situation),
  ];
  // The earliest reading of an item counts.
  const guards = [...new Map([...joins.guards, names.guard].map((guard) => [guard.sk, guard])).values()];
  // These lines are no part of the id, as the apply looks afresh and a check may come in between.
  const found =
    options.restoring || options.replace ? [] : healthChanges(situation, inventory?.health?.data, deps.clock.now());
  return { id, changes: [...changes, ...found], rounds, cost, notes, guards, clusterId, situation, drift };
}
