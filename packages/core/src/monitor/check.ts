import { same } from '../digest.ts';
import type { Measure } from '../metrics.ts';
import { millisecondsIn } from '../model/fields/upkeep.ts';
import { byName, byNodes } from '../model/health.ts';
import { SCHEDULER } from '../model/operations.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { REPAIR_MEMORY_MS } from '../plan/brakes.ts';
import { healthOf } from '../plan/health.ts';
import { withAttempts } from '../plan/ladder.ts';
import { maintenanceOf } from '../plan/maintenance.ts';
import { patchDueUntil } from '../plan/patching.ts';
import { firstExpiry } from '../plan/renewal.ts';
import { isRetry } from '../plan/repair.ts';
import type { TargetCalls } from '../resources/elb/target-health.ts';
import { unservedPorts } from '../resources/elb/unserved.ts';
import { examine, type ExamineDeps } from '../resources/health/examine.ts';
import { isUnfinished, specWithNodes, workingHashOf } from '../state/current-spec.ts';
import { KEY } from '../state/keys.ts';
import type { StateDeps } from '../state/liveness.ts';
import { begin, newOperation, readLock } from '../state/lock.ts';
import type { Stored } from '../state/table.ts';
import { nextRepair } from './next-repair.ts';

export interface CheckDeps extends StateDeps, ExamineDeps {
  readonly elb: TargetCalls;
  readonly measure?: Measure;
}

function measureCertificates({ measure, clock }: CheckDeps, spec: ClusterSpec, nodes: readonly NodeRecord[]): void {
  const left = firstExpiry(nodes) - clock.now();
  if (left === Infinity) return;
  measure?.('CertificateDaysLeft', left / millisecondsIn('1d'), spec.name);
  measure?.('CertificateExpiring', Number(left < millisecondsIn(spec.certificates.lifetime) / 4), spec.name);
}

/** Returns false if another check or request changed the cluster's records meanwhile. */
async function check(
  deps: CheckDeps,
  before: Stored<ClusterRecord>,
  interrupted?: ReadonlySet<string>,
): Promise<boolean> {
  const { store, clock } = deps;
  const cluster = before.data;
  const [inventory, pins] = await Promise.all([store.inventory(cluster.id), store.pins(cluster.id)]);
  const workingHash = workingHashOf(cluster, inventory.nodes);
  if (!workingHash) {
    deps.measure?.('ClusterDegraded', 1, cluster.name);
    return true;
  }
  const spec = await specWithNodes(store, cluster, await store.spec(workingHash), inventory.nodes);
  const { problems, record: ofNodes } = await examine(deps, { cluster, spec, pins, inventory }, interrupted);
  // A check that an event sets off keeps what the last scheduled one found.
  const unserved = interrupted ? [] : await unservedPorts(deps.elb, { spec, pins }, inventory.nodes);
  const record = { ...ofNodes, general: [...ofNodes.general, ...unserved] };

  const [now, nodes] = [clock.now(), inventory.nodes.filter(({ group }) => spec.groups[group])];
  const kinds = new Map(problems.map(({ node, kind }) => [node.name, kind]));
  const attempts = new Map([...byName(record.attempts)].filter(([name]) => kinds.has(name)));
  const nodeProblems = problems.filter(({ node }) => spec.groups[node.group]);
  const facts = { cluster, spec, nodes, nodeProblems, attempts, now, hasLookedInside: !interrupted };
  const { advice, rungs, specHash, options } = await nextRepair(store, facts, workingHash);
  const working = nodes.filter(({ name }) => (kinds.get(name) ?? 'sick') === 'sick');
  const maintenance = maintenanceOf(cluster, spec, working, now);
  const health = healthOf([...maintenance.failures, ...record.general], problems, advice);
  const state = cluster.state === 'failed' ? 'failed' : health ? 'degraded' : 'ready';
  deps.measure?.('ClusterDegraded', Number(state !== 'ready'), cluster.name);
  measureCertificates(deps, spec, nodes);

  const at = new Date(now).toISOString();
  const data = { ...record, attempts: byNodes(withAttempts(facts, rungs, { at, specHash })) };
  const guards = [{ ...KEY.health(cluster.id), data, ifStamp: inventory.health?.stamp ?? null }];
  const after: ClusterRecord = { ...cluster, state, health };
  const request = { cluster: cluster.name, deleteVolumes: false, caller: SCHEDULER };
  if (rungs.size > 0) {
    const repairs = [
      ...(cluster.repairs ?? []).filter((one) => now - Date.parse(one.at) < REPAIR_MEMORY_MS),
      ...[...rungs].flatMap(([node, rung]) => (rung === 'replace' && !isRetry(facts, node) ? { node, at } : [])),
    ].slice(-2000);
    const operation = newOperation(clock, { ...request, kind: 'repair', specHash, options });
    return (await begin(deps, { operation, before, after: { ...after, repairs }, guards })) !== undefined;
  }
  if (maintenance.next) {
    const operation = newOperation(clock, { ...request, kind: maintenance.next, specHash: workingHash });
    return (await begin(deps, { operation, before, after, guards })) !== undefined;
  }
  // Nobody is watching, so a cluster that is not wholly well is left alone.
  const isWell = state !== 'failed' && !isUnfinished(cluster) && problems.length + record.general.length === 0;
  const until = isWell && !interrupted ? patchDueUntil(cluster, spec, now) : undefined;
  if (until !== undefined) {
    const operation = newOperation(clock, { ...request, kind: 'patch', specHash: workingHash, options: { until } });
    return (await begin(deps, { operation, before, after: { ...after, windowUsedAt: at }, guards })) !== undefined;
  }
  // Each write of a cluster's record sets off the announcer, so one that has no news is only read again.
  if (state === cluster.state && same(health ?? {}, cluster.health ?? {}))
    return (await store.cluster(cluster.name))?.stamp === before.stamp && store.table.commit(guards);
  return store.table.commit([{ ...KEY.cluster(cluster.name), data: after, ifStamp: before.stamp }, ...guards]);
}

/** Tests whether a cluster that cannot be checked now is known to have something wrong. */
const isKnownToAil = ({ state, health, failedChores = {} }: ClusterRecord): boolean =>
  state === 'failed' || health !== undefined || Object.values(failedChores).some((one) => !one.cancelled);

/** Records a cluster's health, and starts the one operation that it needs most. A busy cluster waits for the next check. */
export async function checkCluster(deps: CheckDeps, name: string, interrupted?: ReadonlySet<string>): Promise<void> {
  for (let attempt = 0; attempt < 3; attempt++) {
    const { cluster, running } = await readLock(deps, name);
    if (!cluster) return;
    const { state, restoring, lastOperation } = cluster.data;
    if (running) return deps.measure?.('ClusterDegraded', Number(isKnownToAil(cluster.data)), name);
    const last = state === 'failed' ? await deps.store.operation(name, lastOperation) : undefined;
    if (restoring || state === 'releasing' || last?.data.kind === 'delete')
      return deps.measure?.('ClusterDegraded', 1, name);
    if (await check(deps, cluster, interrupted)) return;
  }
}
