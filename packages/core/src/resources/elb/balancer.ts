import { allPages } from '../../aws/calls.ts';
import type { LoadBalancer, TargetGroup } from '../../aws/elb.ts';
import { tolerate } from '../../aws/errors.ts';
import { required } from '../../errors.ts';
import type { LoadBalancerRecord } from '../../model/pins.ts';
import { together } from '../../model/together.ts';
import { BALANCER_PART, type WantedBalancer, type WantedListener } from '../../plan/listeners.ts';
import { change, forEach, sameItems } from '../eventual-consistency.ts';
import { portableTags, type ClusterNetworkContext } from '../network-context.ts';
import { untilRemoved } from '../vpc/sweep.ts';
import { balancerName, ownBalancers, removeBalancers, targetGroupName } from './balancer-inventory.ts';
import { attributesOf, forwardingOf, forwardsAs, hasHealthCheck, healthCheckOf } from './listener-settings.ts';

export interface SitedBalancer extends WantedBalancer {
  readonly vpcId: string;
  /** One in each zone that has a target. */
  readonly subnetIds: string[];
  readonly securityGroupId: string;
}

const schemeOf = ({ scheme }: WantedBalancer) => (scheme === 'public' ? 'internet-facing' : 'internal');

async function ensureBalancer(
  context: ClusterNetworkContext,
  wanted: SitedBalancer,
  existing?: LoadBalancer,
): Promise<LoadBalancer> {
  const { aws } = context;
  const [Subnets, SecurityGroups] = [wanted.subnetIds, [wanted.securityGroupId]];
  if (!existing) {
    const whose = wanted.part === BALANCER_PART ? '' : ` for ${wanted.scheme} ports`;
    await context.progress.report(`Creating the load balancer${whose}`);
    const request = {
      Name: balancerName(context, wanted.part),
      Subnets,
      SecurityGroups,
      Tags: portableTags(context, wanted.part),
    };
    const made = await change(context, () =>
      aws.elb.CreateLoadBalancer({ ...request, Type: 'network', Scheme: schemeOf(wanted) }),
    );
    return required(made.LoadBalancers?.[0], 'The new load balancer');
  }
  const { LoadBalancerArn, AvailabilityZones = [] } = existing;
  if (!sameItems(existing.SecurityGroups ?? [], SecurityGroups)) {
    await change(context, () => aws.elb.SetSecurityGroups({ LoadBalancerArn, SecurityGroups }));
  }
  const subnets = AvailabilityZones.map((zone) => zone.SubnetId);
  if (!sameItems(subnets, Subnets)) await change(context, () => aws.elb.SetSubnets({ LoadBalancerArn, Subnets }));
  return existing;
}

/** Targets name their own port, so a target group outlives a change of `targetPort`. Returns its ARN. */
async function ensureTargetGroup(
  context: ClusterNetworkContext,
  found: readonly TargetGroup[],
  { part, vpcId: VpcId }: SitedBalancer,
  listener: WantedListener,
): Promise<string> {
  const { aws } = context;
  const { port, exposure } = listener;
  const [Name, check] = [targetGroupName(context, part, port), healthCheckOf(listener)];
  let group = found.find(({ TargetGroupName }) => TargetGroupName === Name);
  if (!group) {
    const Tags = portableTags(context, `${part}/${port}`);
    const request = { Name, VpcId, Port: exposure?.targetPort ?? port, ...check, Tags };
    const made = await change(context, () =>
      aws.elb.CreateTargetGroup({ ...request, Protocol: 'TCP', TargetType: 'instance', HealthCheckTimeoutSeconds: 5 }),
    );
    group = made.TargetGroups?.[0];
  } else if (!hasHealthCheck(group, listener)) {
    const { TargetGroupArn } = group;
    await change(context, () => aws.elb.ModifyTargetGroup({ TargetGroupArn, ...check }));
  }
  const TargetGroupArn = required(group?.TargetGroupArn, "The target group's ARN");
  const Attributes = attributesOf(listener);
  if (Attributes.length > 0)
    await change(context, () => aws.elb.ModifyTargetGroupAttributes({ TargetGroupArn, Attributes }));
  return TargetGroupArn;
}

async function setListeners(
  context: ClusterNetworkContext,
  { part, listeners }: WantedBalancer,
  { arn: LoadBalancerArn, targetGroups }: LoadBalancerRecord,
): Promise<void> {
  const { aws } = context;
  const found = await allPages(
    (Marker) => change(context, () => aws.elb.DescribeListeners({ LoadBalancerArn, Marker })),
    (page) => page.Listeners,
  );
  await forEach(listeners, async (wanted) => {
    const forward = forwardingOf(wanted, targetGroups?.[wanted.port]);
    const listener = found.find(({ Port }) => Port === wanted.port);
    if (!listener) {
      const Tags = portableTags(context, `${part}/${wanted.port}`);
      await change(context, () => aws.elb.CreateListener({ LoadBalancerArn, ...forward, Tags }));
    } else if (!forwardsAs(listener, forward)) {
      await change(context, () => aws.elb.ModifyListener({ ListenerArn: listener.ListenerArn, ...forward }));
    }
  });
  await forEach(
    found.filter(({ Port }) => !listeners.some(({ port }) => port === Port)),
    ({ ListenerArn }) => tolerate(aws.elb.DeleteListener({ ListenerArn }), 'not-found'),
  );
}

export const dropBalancer = (context: ClusterNetworkContext, part: string): Promise<void> =>
  untilRemoved(context, `old ${part}`, async () => removeBalancers(context, await ownBalancers(context, [part])));

export async function buildBalancer(
  context: ClusterNetworkContext,
  wanted: SitedBalancer,
): Promise<LoadBalancerRecord> {
  let found = await ownBalancers(context, [wanted.part]);
  // Neither the scheme nor the VPC can be changed.
  const moved = [...found.balancers, ...found.targetGroups].some(({ VpcId }) => VpcId !== wanted.vpcId);
  if (moved || found.balancers.some(({ Scheme }) => Scheme !== schemeOf(wanted))) {
    await dropBalancer(context, wanted.part);
    found = { balancers: [], targetGroups: [] };
  }
  const { targetGroups } = found;
  const [balancer, targets] = await together([
    ensureBalancer(context, wanted, found.balancers[0]),
    forEach(
      wanted.listeners,
      async (listener) => [listener.port, await ensureTargetGroup(context, targetGroups, wanted, listener)] as const,
    ),
  ]);
  const record = {
    arn: required(balancer.LoadBalancerArn, "The load balancer's ARN"),
    dnsName: required(balancer.DNSName, "The load balancer's name"),
    zoneId: balancer.CanonicalHostedZoneId,
    targetGroups: Object.fromEntries(targets),
  };
  await setListeners(context, wanted, record);
  const unused = targetGroups.filter((group) => !targets.some(([, arn]) => arn === group.TargetGroupArn));
  if (unused.length > 0) {
    const surplus = { balancers: [], targetGroups: unused };
    await untilRemoved(context, `unused target groups of ${wanted.part}`, () => removeBalancers(context, surplus));
  }
  return record;
}
