import { DroverError, required } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import { BALANCER_PART, balancersOf, recordOf } from '../../plan/listeners.ts';
import type { Listener } from '../../software/kit/aws-needs.ts';
import { change, forEach } from '../eventual-consistency.ts';
import type { ClusterNetworkContext } from '../network-context.ts';
import { targetGroupName } from './balancer-inventory.ts';
import { deregister, matches, missingFrom, register, targetsIn } from './target-health.ts';

const ACTIVE_DEADLINE_SECONDS = 900;

async function setTargets(context: ClusterNetworkContext, listener: Listener): Promise<void> {
  const { elb } = context.aws;
  const described = await change(context, () =>
    elb.DescribeTargetGroups({ Names: [targetGroupName(context, BALANCER_PART, listener.port)] }),
  );
  const arn = required(described.TargetGroups?.[0]?.TargetGroupArn, "The target group's ARN");
  const found = (await targetsIn(elb, arn)) ?? [];
  const wanted = context.cluster.members
    .filter(({ group }) => listener.groups.includes(group))
    .map(({ instanceId }) => ({ Id: instanceId }));
  await register({ elb, clock: context.clock }, arn, missingFrom(found, wanted));
  const surplus = found.filter((one) => !wanted.some((target) => matches(one, target)));
  await deregister(elb, arn, surplus);
}

function awaitActive(context: ClusterNetworkContext, part: string, arn: string): Promise<undefined> {
  return context.progress.poll(part, ACTIVE_DEADLINE_SECONDS, async () => {
    const state = (await context.aws.elb.DescribeLoadBalancers({ LoadBalancerArns: [arn] })).LoadBalancers?.[0]?.State;
    if (state?.Code?.startsWith('active')) return undefined;
    const failure = {
      code: 'LOAD_BALANCER_FAILED',
      message: `The load balancer's state is ${state?.Code}${state?.Reason ? `: ${state.Reason}` : ''}`,
      hint: `Apply the file again. If it stays so, delete ${arn} first.`,
    };
    if (state?.Code === 'failed') throw new DroverError(failure);
    await context.progress.report('Waiting for the load balancer, which takes AWS about three minutes');
    return new NotYet(failure);
  });
}

/**
 * Waits until the balancers can take connections. Software needs its own balancer in order to start, so that gets its
 * targets now; an exposed port gets a node only once it is healthy.
 */
export async function connectBalancers(context: ClusterNetworkContext): Promise<void> {
  const { pins, spec } = context.cluster;
  for (const balancer of balancersOf(spec)) {
    if (balancer.part === BALANCER_PART) await forEach(balancer.listeners, (one) => setTargets(context, one));
    // A repair may go by an earlier file, whose balancer an unfinished change has removed.
    const arn = recordOf(pins, balancer)?.arn;
    if (arn) await awaitActive(context, balancer.part, arn);
  }
}
