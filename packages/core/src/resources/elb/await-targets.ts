import { NotYet } from '../../model/progress.ts';
import type { NodeRecord } from '../../model/records.ts';
import { membershipsOf, type Membership } from '../../plan/target-groups.ts';
import { someOf } from '../../text.ts';
import { targetsFor, type TargetContext } from './registrations.ts';
import { cannotBeChecked, matches, targetsIn, type TargetState } from './target-health.ts';

/** AWS takes some minutes to begin checking a target, and those do not count against `healthTimeout`. */
const REGISTRATION_SECONDS = 600;

const hintFor = ({ own, port }: Membership): string =>
  own
    ? `Every node of the group must serve port ${port} and pass the check. Start what should listen there, or fix \`targetPort\` or \`healthPath\`, and apply again.`
    : "Every node of the group must pass the target group's check. Start what should listen there, let the balancer in with `ingress` or `securityGroups`, and apply again.";

async function awaitIn(context: TargetContext, membership: Membership, nodes: readonly NodeRecord[]): Promise<void> {
  const { arn, label, own, healthTimeout } = membership;
  const wanted = targetsFor(membership, nodes);
  const until = (isAwaited: (target: TargetState) => boolean) => async (): Promise<undefined | NotYet> => {
    const found = await targetsIn(context.elb, arn);
    const left = (found ? wanted : [])
      .map((target) => ({
        ...{ state: 'unused', reason: 'Target.NotRegistered' },
        ...found?.find((one) => matches(one, target)),
        ...target,
      }))
      .filter(isAwaited);
    const [first] = left;
    if (!first) return undefined;
    const others =
      left.length > 1 ? ` It is not healthy on ${someOf(left.slice(1).map(({ node }) => node))} either.` : '';
    const message = `For ${label}, the load balancer finds ${first.node} ${first.state} (${first.reason}).${others}`;
    return new NotYet({ code: 'TARGET_UNHEALTHY', node: first.node, message, hint: hintFor(membership) });
  };
  const { poll, once } = context.progress;
  const checked = until(({ state }) => state === 'initial');
  await once(`checked in ${arn}`, () => poll(`checked in ${arn}`, REGISTRATION_SECONDS, checked));
  const healthy = until((target) => target.state !== 'healthy' && (own || !cannotBeChecked(target)));
  await once(`healthy in ${arn}`, () => poll(`healthy in ${arn}`, healthTimeout, healthy));
}

/** Waits until the balancers find these nodes healthy. */
export async function awaitTargets(context: TargetContext, nodes: readonly NodeRecord[]): Promise<void> {
  for (const membership of membershipsOf(context.spec, context.pins)) await awaitIn(context, membership, nodes);
}

/**
 * The same, but only in target groups where one of `others` is healthy. Elsewhere there is no traffic to protect, and what
 * is to serve the port may be a job that has not been submitted yet.
 */
export async function awaitTargetsBeside(
  context: TargetContext,
  nodes: readonly NodeRecord[],
  others: readonly NodeRecord[],
): Promise<void> {
  const ids = new Set(others.map(({ instanceId }) => instanceId));
  for (const membership of membershipsOf(context.spec, context.pins)) {
    if (targetsFor(membership, nodes).length === 0) continue;
    const isServing = await context.progress.once(`serving in ${membership.arn}`, async () =>
      (await targetsIn(context.elb, membership.arn))?.some(({ Id, state }) => state === 'healthy' && ids.has(Id)),
    );
    if (isServing) await awaitIn(context, membership, nodes);
  }
}
