import { allPages } from '../../aws/calls.ts';
import type { Aws } from '../../aws/services.ts';
import type { Change } from '../../model/change.ts';
import type { Cluster } from '../../model/cluster.ts';
import { exposedBalancersOf, type WantedBalancer } from '../../plan/listeners.ts';
import { membershipsOf, type Membership } from '../../plan/target-groups.ts';
import { someOf } from '../../text.ts';
import { forEach } from '../eventual-consistency.ts';
import type { Naming } from '../network-context.ts';
import { ownBalancers, targetGroupName } from './balancer-inventory.ts';
import { forwardingOf, forwardsAs, hasHealthCheck } from './listener-settings.ts';
import { missingFrom, targetsIn } from './target-health.ts';

type Context = Naming & { readonly aws: Aws<'elb'> };

async function ofBalancer(context: Context, { part, listeners }: WantedBalancer): Promise<Change[]> {
  const { balancers, targetGroups } = await ownBalancers(context, [part]);
  const [change, LoadBalancerArn] = [{ kind: 'load balancer', name: part }, balancers[0]?.LoadBalancerArn];
  if (!LoadBalancerArn) return [{ ...change, action: 'create', reason: 'it was deleted' }];
  const found = await allPages(
    (Marker) => context.aws.elb.DescribeListeners({ LoadBalancerArn, Marker }),
    (page) => page.Listeners,
  );
  const intact = listeners.filter((wanted) => {
    const group = targetGroups.find((one) => one.TargetGroupName === targetGroupName(context, part, wanted.port));
    const listener = found.find(({ Port }) => Port === wanted.port);
    return (
      group &&
      listener &&
      hasHealthCheck(group, wanted) &&
      forwardsAs(listener, forwardingOf(wanted, group.TargetGroupArn))
    );
  });
  if (intact.length === listeners.length && found.length === listeners.length) return [];
  return [{ ...change, action: 'update', reason: 'its listeners or health checks were changed by hand' }];
}

async function ofTargets({ aws }: Context, { members }: Cluster, membership: Membership): Promise<Change[]> {
  const found = await targetsIn(aws.elb, membership.arn);
  const wanted = members
    .filter(({ group, standing }) => membership.groups.includes(group) && standing === 'serving')
    .map(({ name, instanceId }) => ({ name, Id: instanceId, Port: membership.port }));
  const missing = missingFrom(found ?? [], wanted).map(({ name }) => name);
  if (!found || missing.length === 0) return [];
  return [{ action: 'update', kind: 'targets', name: someOf(missing), reason: `missing from ${membership.label}` }];
}

/** What someone has changed about the exposed ports since `cluster.spec` was applied. It changes nothing. */
export async function exposureDrift(context: Context, cluster: Cluster): Promise<Change[]> {
  const changes = await Promise.all([
    forEach(exposedBalancersOf(cluster.spec), (balancer) => ofBalancer(context, balancer)),
    forEach(membershipsOf(cluster.spec, cluster.pins), (membership) => ofTargets(context, cluster, membership)),
  ]);
  return changes.flat(2);
}
