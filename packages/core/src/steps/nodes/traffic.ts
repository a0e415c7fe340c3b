import { byName } from '../../model/health.ts';
import { WORKFLOWS } from '../../model/phases.ts';
import type { NodeRecord } from '../../model/records.ts';
import { autoscales } from '../../model/spec.ts';
import { workflowOf } from '../../operation-kinds.ts';
import { membershipsOf } from '../../plan/target-groups.ts';
import { groupIn } from '../../plan/wanted.ts';
import { awaitTargets, awaitTargetsBeside } from '../../resources/elb/await-targets.ts';
import { registerNodes } from '../../resources/elb/registrations.ts';
import { targetsIn } from '../../resources/elb/target-health.ts';
import { pruneTargets, withdrawNodes } from '../../resources/elb/withdraw.ts';
import { poolOf } from '../../software/registry.ts';
import { absentIn, situationOf, workIn } from '../operation/situation.ts';
import { excusedIn, ownNodes } from '../operation/unwell.ts';
import { linkTo, type NodeContext } from './context.ts';
import { isEnding } from './departures.ts';
import { loadOn } from './load.ts';

/** A spot instance has two minutes, and its jobs need the rest of them to move. */
const SPOT_DRAIN_SECONDS = 45;

/** Takes the nodes that a round disturbs out of their target groups. */
export function stopTraffic(context: NodeContext, nodes: readonly NodeRecord[]): Promise<void> {
  const problems = byName(context.inventory.health?.data.problems);
  const isDoomed =
    context.operation.kind === 'repair' && nodes.some(({ name }) => problems.get(name)?.kind === 'doomed');
  const waitSeconds = isDoomed ? SPOT_DRAIN_SECONDS : undefined;
  return withdrawNodes(context, nodes, { returns: (node) => !isEnding(node), waitSeconds });
}

function inService(context: NodeContext): NodeRecord[] {
  const down = new Set([...absentIn(context), ...excusedIn(context)]);
  return context.inventory.nodes.filter(
    ({ name, phase, leaving, broken, condemned }) =>
      phase === 'ready' && !(leaving ?? broken ?? condemned) && !down.has(name),
  );
}

/** Beside surge nodes or in an autoscaled group, a job with a fixed number of copies cannot be on every node. Those that have one are awaited. */
async function awaitedAmong(context: NodeContext, fresh: readonly NodeRecord[]): Promise<string[]> {
  const { spec, pins, inventory, elb } = context;
  const surging = inventory.nodes.filter(({ surge, group }) => surge && poolOf(groupIn(spec, group)));
  const mayHaveSpare = (name: string): boolean =>
    surging.some(({ group }) => group === name) ||
    Boolean(groupIn(spec, name).autoscale && poolOf(groupIn(spec, name)));
  const memberships = membershipsOf(spec, pins).filter(({ groups }) => groups.some(mayHaveSpare));
  const load = memberships.length > 0 ? await loadOn(await linkTo(context)) : undefined;
  let awaited = [...fresh, ...surging];
  for (const { arn, port, groups } of memberships) {
    const holders = load?.holdersOf(port ?? (await targetsIn(elb, arn))?.[0]?.Port) ?? [];
    if (holders.length === 0) continue;
    awaited = awaited.filter(({ name, group }) => holders.includes(name) || !groups.includes(group));
  }
  return awaited.map(({ name }) => name);
}

/** Waits until the nodes that stay in these groups take the traffic of the jobs that they run, spare copies included. */
export async function awaitSurgeTraffic(context: NodeContext, groups: ReadonlySet<string>): Promise<void> {
  if (membershipsOf(context.spec, context.pins).length === 0) return;
  const staying = inService(context).filter(({ group }) => groups.has(group));
  const names = await context.progress.once('awaited', () => awaitedAmong(context, staying));
  const awaited = staying.filter(({ name }) => names.includes(name));
  await awaitTargetsBeside(context, awaited, context.inventory.nodes);
}

/** Registers the nodes that have passed the health gate. No further node is disturbed until the new ones take traffic. */
export async function startTraffic(context: NodeContext): Promise<void> {
  const { spec, pins, operation, progress } = context;
  if (membershipsOf(spec, pins).length === 0) return;
  const absent = absentIn(context);
  const fresh = ownNodes(context).filter(({ name, phase }) => phase !== 'ready' && !absent.includes(name));
  await progress.once('registered', () => registerNodes(context, [...inService(context), ...fresh]));
  // A node that is added for one job need not run the job behind the port, and no other node waits for it.
  if (operation.kind === 'scale') return;
  const isLast = workIn(context, await situationOf(context)).every(({ node }) =>
    fresh.some(({ name }) => name === node.name),
  );
  // The last round's nodes may be there for jobs that are yet to be submitted, and are awaited after those.
  if (isLast && WORKFLOWS[workflowOf(operation.kind)].some(({ name }) => name === 'Run workloads')) return;
  const others = context.inventory.nodes.filter((node) => !fresh.includes(node));
  const names = await progress.once('awaited', () => awaitedAmong(context, fresh));
  const awaited = context.inventory.nodes.filter(({ name }) => names.includes(name));
  await awaitTargetsBeside(context, awaited, others);
}

/** Waits until every node takes traffic, and only then leaves the ports and target groups that the file has dropped. */
export async function settleTraffic(context: NodeContext): Promise<void> {
  const { operation, inventory, spec, progress } = context;
  const isAwaited = ({ launchedAt = '' }: NodeRecord): boolean =>
    !operation.options?.replace || launchedAt >= operation.startedAt;
  const all = inService(context).filter(isAwaited);
  const names = autoscales(spec) && (await progress.once('awaited', () => awaitedAmong(context, all)));
  await awaitTargets(context, names ? all.filter(({ name }) => names.includes(name)) : all);
  await pruneTargets(context, inventory.nodes);
}
