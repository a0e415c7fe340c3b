import { allPages } from '../../aws/calls.ts';
import type { Listener, LoadBalancer, TargetGroup } from '../../aws/elb.ts';
import type { Imported } from '../../model/release.ts';
import { BALANCER_PARTS } from '../../plan/listeners.ts';
import { ownBalancers } from '../elb/balancer-inventory.ts';
import { isDraining, targetsIn } from '../elb/target-health.ts';
import { forEach } from '../eventual-consistency.ts';
import type { ClusterNetworkContext, NetworkContext } from '../network-context.ts';
import { imported, TAGS } from './imported.ts';

/** The listings have no attributes, and the provider has defaults of its own for these. */
const BALANCER_ATTRIBUTES = ['dns_record_client_routing_policy', 'enable_zonal_shift'];
const GROUP_ATTRIBUTES = [
  'connection_termination',
  'deregistration_delay',
  'lambda_multi_value_headers_enabled',
  'proxy_protocol_v2',
  'slow_start',
];

const listenerImport = (label: string, listener: Listener): Imported =>
  imported(
    'aws_lb_listener',
    `${label} ${listener.Port}`,
    listener.ListenerArn,
    {
      load_balancer_arn: listener.LoadBalancerArn,
      port: listener.Port,
      protocol: listener.Protocol,
      ssl_policy: listener.SslPolicy,
      certificate_arn: listener.Certificates?.[0]?.CertificateArn,
    },
    {
      blocks: {
        default_action: (listener.DefaultActions ?? []).map(({ Type, TargetGroupArn }) => ({
          type: Type,
          target_group_arn: TargetGroupArn,
        })),
      },
      ignored: TAGS,
    },
  );

async function balancerImports({ aws }: NetworkContext, balancer: LoadBalancer): Promise<Imported[]> {
  const { LoadBalancerArn, LoadBalancerName: name = '' } = balancer;
  const listeners = await allPages(
    (Marker) => aws.elb.DescribeListeners({ LoadBalancerArn, Marker }),
    (page) => page.Listeners,
  );
  const given = {
    name,
    load_balancer_type: balancer.Type,
    internal: balancer.Scheme === 'internal',
    subnets: balancer.AvailabilityZones?.map(({ SubnetId }) => SubnetId),
    security_groups: balancer.SecurityGroups,
  };
  return [
    imported('aws_lb', name, LoadBalancerArn, given, { ignored: [...BALANCER_ATTRIBUTES, ...TAGS] }),
    ...listeners.map((listener) => listenerImport(name, listener)),
  ];
}

const targetGroupImport = ({ TargetGroupName: name = '', ...group }: TargetGroup): Imported =>
  imported(
    'aws_lb_target_group',
    name,
    group.TargetGroupArn,
    { name, vpc_id: group.VpcId, port: group.Port, protocol: group.Protocol, target_type: group.TargetType },
    { ignored: [...GROUP_ATTRIBUTES, ...TAGS] },
  );

async function targetImports({ aws, cluster }: ClusterNetworkContext, arn: string): Promise<Imported[]> {
  const nodes = new Map(cluster.members.map(({ instanceId, name }) => [instanceId, name]));
  const targets = (await targetsIn(aws.elb, arn)) ?? [];
  return targets
    .filter((target) => nodes.has(target.Id) && !isDraining(target))
    .map(({ Id, Port: port }) =>
      imported('aws_lb_target_group_attachment', `${nodes.get(Id)} ${port}`, `${arn},${Id},${port}`, {
        target_group_arn: arn,
        target_id: Id,
        port,
      }),
    );
}

/** Of the user's own target groups, only the nodes' places in them are the cluster's. */
export async function elbImports(context: ClusterNetworkContext, usersGroups: readonly string[]): Promise<Imported[]> {
  const { balancers, targetGroups } = await ownBalancers(context, BALANCER_PARTS);
  const arns = [...targetGroups.flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []), ...usersGroups];
  return [
    ...(await forEach(balancers, (balancer) => balancerImports(context, balancer))).flat(),
    ...targetGroups.map(targetGroupImport),
    ...(await forEach(arns, (arn) => targetImports(context, arn))).flat(),
  ];
}
