import { isAwsError } from '../../aws/errors.ts';
import { NotYet } from '../../model/progress.ts';
import type { NodeRecord } from '../../model/records.ts';
import { membershipsOf, targetGroupLabel } from '../../plan/target-groups.ts';
import { someOf } from '../../text.ts';
import { forEach } from '../eventual-consistency.ts';
import {
  ownTargetGroups,
  recordTargetGroups,
  targetsFor,
  usersTargetGroups,
  type TargetContext,
} from './registrations.ts';
import { deregister, isDraining, matches, targetsIn, type TargetCalls, type TargetState } from './target-health.ts';

/** A target group's delay is an hour at most. */
const DRAIN_DEADLINE_SECONDS = 3_900;

export interface Withdrawal {
  /** Whether the instance comes back. Such nodes stay in a target group that would have no healthy target without them. */
  readonly returns?: (node: NodeRecord) => boolean;
  /** Goes on after so long, drained or not. */
  readonly waitSeconds?: number;
  /** Leaves Drover's own target groups alone. */
  readonly usersOnly?: boolean;
}

/** A user who has taken the tag off a target group has forbidden changes to it, which must not stop the cluster's. */
async function deregisterOrSay(context: TargetContext, arn: string, targets: readonly TargetState[]): Promise<void> {
  try {
    await deregister(context.elb, arn, targets);
  } catch (error) {
    if (!isAwsError(error, 'denied') || ownTargetGroups(context.pins).includes(arn)) throw error;
    const ids = someOf(targets.map(({ Id }) => Id));
    await context.progress.report(`Leaving ${ids} in ${targetGroupLabel(arn)}, which Drover may no longer change`);
  }
}

/** The targets of `ids` that are to leave one target group. */
export async function targetsLeaving(
  elb: Pick<TargetCalls, 'DescribeTargetHealth'>,
  arn: string,
  ids: ReadonlySet<unknown>,
  stayIfLast: ReadonlySet<unknown>,
): Promise<TargetState[]> {
  const found = (await targetsIn(elb, arn)) ?? [];
  const hasOthers = found.some(({ Id, state }) => state === 'healthy' && !ids.has(Id));
  return found.filter(({ Id }) => ids.has(Id) && (hasOthers || !stayIfLast.has(Id)));
}

const idsOf = (nodes: readonly NodeRecord[]): Set<unknown> => new Set(nodes.map(({ instanceId }) => instanceId));

/** Takes nodes out of their target groups, and waits for the connections of those that had traffic. Call it before any disturbance. */
export async function withdrawNodes(
  context: TargetContext,
  nodes: readonly NodeRecord[],
  { returns = () => false, waitSeconds = Infinity, usersOnly }: Withdrawal = {},
): Promise<void> {
  const { elb, progress, clock } = context;
  if (nodes.length === 0) return;
  const arns = [...(usersOnly ? [] : ownTargetGroups(context.pins)), ...(await usersTargetGroups(context))];
  if (arns.length === 0) return;
  const living = idsOf(nodes.filter(({ broken }) => broken === undefined));
  const namesOf = (targets: readonly TargetState[]): string =>
    someOf(nodes.flatMap(({ name, instanceId }) => (targets.some(({ Id }) => Id === instanceId) ? name : [])));

  const since = await progress.once('withdrawn', async () => {
    const withdrawn = await forEach(arns, async (arn) => {
      const targets = await targetsLeaving(elb, arn, idsOf(nodes), idsOf(nodes.filter(returns)));
      await deregisterOrSay(context, arn, targets);
      return targets;
    });
    const busy = withdrawn.flat().filter(({ Id, state }) => living.has(Id) && /^(healthy|draining)$/.test(state ?? ''));
    if (busy.length === 0) return undefined;
    await progress.report(`Taking ${namesOf(busy)} out of the load balancer, and waiting for connections to end`);
    return clock.now();
  });
  if (since === undefined) return;

  const drained = async (): Promise<undefined | NotYet> => {
    const found = await forEach(arns, async (arn) => (await targetsIn(elb, arn)) ?? []);
    const left = found.flat().filter((target) => living.has(target.Id) && isDraining(target));
    if (left.length === 0 || clock.now() - since >= waitSeconds * 1000) return undefined;
    const message = `The load balancer is still draining ${namesOf(left)}.`;
    return new NotYet({ code: 'DRAIN_FAILED', message, hint: 'Run the command again.' });
  };
  await progress.once('connections ended', () => progress.poll('connections', DRAIN_DEADLINE_SECONDS, drained));
}

/** Deregisters what the file no longer asks for. In a target group of the user's, only the cluster's `nodes` are touched. */
export async function pruneTargets(context: TargetContext, nodes: readonly NodeRecord[]): Promise<void> {
  const memberships = membershipsOf(context.spec, context.pins);
  const [recorded, ours] = [await usersTargetGroups(context), idsOf(nodes)];
  await forEach([...memberships.flatMap(({ arn, own }) => (own ? arn : [])), ...recorded], async (arn) => {
    const membership = memberships.find((one) => one.arn === arn);
    const wanted = membership ? targetsFor(membership, nodes) : [];
    const surplus = ((await targetsIn(context.elb, arn)) ?? []).filter(
      (found) => (membership?.own || ours.has(found.Id)) && !wanted.some((target) => matches(found, target)),
    );
    await deregisterOrSay(context, arn, surplus);
  });
  const kept = recorded.filter((arn) => memberships.some((one) => one.arn === arn));
  if (kept.length < recorded.length) await recordTargetGroups(context, kept);
}
