import { digest, same } from '../../digest.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Pins } from '../../model/pins.ts';
import type { Resource } from '../../model/resources.ts';
import { wantedResources } from '../../plan/wanted-resources.ts';
import type { NetworkDeps } from '../../resources/network-context.ts';
import type { SoftwareResourceContext } from '../../resources/resource-kind.ts';
import { kindOf } from '../../resources/resource-kinds.ts';
import { clusterData } from '../../state/cluster-data.ts';
import { releasedClusters } from '../../state/released.ts';
import { openJournal } from '../../workflow/journal.ts';
import type { StepContext } from '../../workflow/worker.ts';
import { listAsKept } from '../operation/kept.ts';

export type ResourceContext = StepContext & NetworkDeps;

/** The network steps run in every round, and a notice is worth reading once. */
async function reportOnce({ store, operation, progress }: ResourceContext, message: string): Promise<void> {
  const said = await openJournal(store.table, operation.id, 'notices');
  if (said.get(digest(message))) return;
  await progress.report(message);
  await said.set({ [digest(message)]: true });
}

export function contextOf(context: ResourceContext): SoftwareResourceContext {
  const { settings, cluster, spec, pins, inventory, operation } = context;
  const data = clusterData(settings, cluster.data, { spec, pins, nodes: inventory.nodes });
  const { poll, once } = context.progress;
  const progress = { poll, once, report: (message: string) => reportOnce(context, message) };
  const releasedIds = async () => (await releasedClusters(context.store, data.name)).map(({ id }) => id);
  return { ...context, progress, operationId: operation.id, cluster: data, releasedIds };
}

async function remove(context: ResourceContext, key: string, resource: Resource): Promise<void> {
  await context.progress.once(`remove ${key}`, async () => {
    const kept = await kindOf(resource).remove(contextOf(context), resource);
    await listAsKept(context, kept);
    // Also said at once: a load balancer that stays can keep the network, and so the delete, from ending.
    for (const { kind, id, reason } of kept.slice(0, 20))
      await context.progress.report(`Leaving ${kind} ${id}: ${reason}`);
  });
}

/** Records what the software wants before any of it is made, so that a delete knows of it. Returns the new pins. */
export async function prepareResources(context: ResourceContext): Promise<Pins> {
  let { pins } = context;
  const scope = contextOf(context);
  for (const [key, wanted] of wantedResources(scope.cluster)) {
    const record = async (id: string | undefined): Promise<void> => {
      if (same(pins.resources?.[key], { wanted, id })) return;
      pins = { ...pins, resources: { ...pins.resources, [key]: { wanted, id } } };
      await context.store.savePins(context.owner.clusterId, pins);
    };
    await record(pins.resources?.[key]?.id);
    await record(await kindOf(wanted).prepare?.(scope, wanted));
  }
  return pins;
}

/** Removes what is no longer wanted, then points the rest at the nodes. */
export async function connectResources(context: ResourceContext): Promise<void> {
  const { pins, store, owner, progress } = context;
  const scope = contextOf(context);
  const wanted = wantedResources(scope.cluster);
  const recorded = Object.entries(pins.resources ?? {});
  const dropped = recorded.filter(([key]) => !wanted.has(key));
  for (const [key, old] of dropped) await remove(context, key, old.wanted);
  if (dropped.length > 0) {
    const resources = Object.fromEntries(recorded.filter(([key]) => wanted.has(key)));
    await store.savePins(owner.clusterId, { ...pins, resources });
  }
  for (const [key, resource] of wanted) {
    await progress.once(`connect ${key}`, async () => kindOf(resource).connect?.(scope, resource));
  }
}

export async function removeResources(context: ResourceContext): Promise<void> {
  for (const [key, { wanted }] of Object.entries(context.pins.resources ?? {})) await remove(context, key, wanted);
}

export const dataOf = ({ settings, cluster, spec, pins, inventory }: ResourceContext): Cluster =>
  clusterData(settings, cluster.data, { spec, pins, nodes: inventory.nodes });
