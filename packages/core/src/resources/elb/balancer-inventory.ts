import { allPages } from '../../aws/calls.ts';
import type { LoadBalancer, TargetGroup } from '../../aws/elb.ts';
import { tolerate } from '../../aws/errors.ts';
import type { Aws } from '../../aws/services.ts';
import { together } from '../../model/together.ts';
import { BALANCER_PART } from '../../plan/listeners.ts';
import { fingerprint, type Naming, type NetworkContext } from '../network-context.ts';
import { removeEach } from '../vpc/sweep.ts';

export interface BalancerInventory {
  readonly balancers: readonly LoadBalancer[];
  readonly targetGroups: readonly TargetGroup[];
}

/** Load balancers cannot be listed by tag, so their names tell the owner. With a port, at most the 32 characters allowed. */
export const balancerName = (context: Naming, part: string): string =>
  `drover-${context.owner.cluster.slice(0, 6)}-${fingerprint(context, ...(part === BALANCER_PART ? [] : [part]))}`;

export const targetGroupName = (context: Naming, part: string, port: number): string =>
  `${balancerName(context, part)}-${port}`;

export async function ownBalancers(
  context: Naming & { readonly aws: Aws<'elb'> },
  parts: readonly string[],
): Promise<BalancerInventory> {
  const { elb } = context.aws;
  const names = parts.map((part) => balancerName(context, part));
  const [described, targetGroups] = await together([
    // One unknown name fails a call for several.
    together(names.map((name) => tolerate(elb.DescribeLoadBalancers({ Names: [name] }), 'not-found'))),
    allPages(
      (Marker) => elb.DescribeTargetGroups({ Marker }),
      (page) => page.TargetGroups,
    ),
  ]);
  return {
    balancers: described.flatMap((page) => page?.LoadBalancers ?? []),
    targetGroups: targetGroups.filter((group) => names.some((name) => group.TargetGroupName?.startsWith(`${name}-`))),
  };
}

/** Listeners go with their balancer. Returns what is in the way. */
export async function removeBalancers(
  { aws }: NetworkContext,
  { balancers, targetGroups }: BalancerInventory,
): Promise<string[]> {
  for (const { LoadBalancerArn } of balancers)
    await tolerate(aws.elb.DeleteLoadBalancer({ LoadBalancerArn }), 'not-found');
  return removeEach(
    targetGroups,
    (group) => group.TargetGroupName,
    ({ TargetGroupArn }) => aws.elb.DeleteTargetGroup({ TargetGroupArn }),
  );
}
