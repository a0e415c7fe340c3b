import { AwsError } from '../aws-error.ts';
import { ifPresent, type Backend } from '../backend.ts';
import { rangeOf, toAddress } from '../ec2/cidr.ts';
import { liveInstances, type Ec2 } from '../ec2/model.ts';
import { SERVICE, type Elb, type Listener } from './model.ts';

interface Listed {
  LoadBalancers?: (Record<'LoadBalancerArn' | 'DNSName' | 'VpcId' | 'Scheme', string> & {
    SecurityGroups?: string[];
    AvailabilityZones?: { SubnetId: string }[];
  })[];
  Listeners?: { ListenerArn: string; Port: string; DefaultActions?: { TargetGroupArn?: string }[] }[];
  TargetGroups?: (Record<'TargetGroupArn' | 'Port', string> &
    Partial<Record<'HealthCheckProtocol' | 'HealthCheckPort' | 'HealthCheckPath', string>>)[];
}

/** Balancers take a subnet's addresses from its top, and instances from its middle. */
async function freeAddress(ec2: Ec2, subnetId: string | undefined): Promise<string> {
  const subnet = (await ec2.topology.list('subnet')).find((one) => one.subnetId === subnetId);
  const taken = new Set([...ec2.loadBalancers.values(), ...liveInstances(ec2)].map(({ privateIp }) => privateIp));
  const { first, size } = rangeOf(subnet?.cidrBlock ?? '');
  for (let offset = size - 2; offset >= 4; offset--)
    if (!taken.has(toAddress(first + offset))) return toAddress(first + offset);
  throw new AwsError('InvalidSubnet', `Not enough IP space available in ${subnetId}`);
}

export async function readBalancers({ ec2 }: Elb, backend: Backend): Promise<void> {
  const { LoadBalancers = [] } = await backend.query<Listed>(SERVICE, 'DescribeLoadBalancers', {});
  for (const arn of ec2.loadBalancers.keys())
    if (!LoadBalancers.some(({ LoadBalancerArn }) => LoadBalancerArn === arn)) ec2.loadBalancers.delete(arn);
  for (const {
    LoadBalancerArn: arn,
    DNSName,
    VpcId,
    Scheme,
    SecurityGroups = [],
    AvailabilityZones = [],
  } of LoadBalancers) {
    const subnetIds = AvailabilityZones.map(({ SubnetId }) => SubnetId);
    ec2.loadBalancers.set(arn, {
      ...{ dnsName: DNSName.toLowerCase(), vpcId: VpcId, isPublic: Scheme !== 'internal' },
      ...{ subnetIds, groupIds: SecurityGroups },
      privateIp: ec2.loadBalancers.get(arn)?.privateIp ?? (await freeAddress(ec2, subnetIds[0])),
    });
  }
}

export async function readListeners(elb: Elb, backend: Backend): Promise<void> {
  const listeners: Listener[] = [];
  for (const balancerArn of elb.ec2.loadBalancers.keys()) {
    const listed = await ifPresent(
      backend.query<Listed>(SERVICE, 'DescribeListeners', { LoadBalancerArn: balancerArn }),
    );
    for (const { ListenerArn: arn, Port, DefaultActions } of listed?.Listeners ?? [])
      listeners.push({ arn, balancerArn, port: Number(Port), targetGroupArn: DefaultActions?.[0]?.TargetGroupArn });
  }
  elb.listeners = listeners;
}

export async function readTargetGroups({ targetGroups }: Elb, backend: Backend): Promise<void> {
  const { TargetGroups = [] } = await backend.query<Listed>(SERVICE, 'DescribeTargetGroups', {});
  for (const [arn, { targets }] of targetGroups) {
    if (TargetGroups.some(({ TargetGroupArn }) => TargetGroupArn === arn)) continue;
    targets.clear();
    targetGroups.delete(arn);
  }
  for (const { TargetGroupArn: arn, Port, HealthCheckProtocol, HealthCheckPort, HealthCheckPath } of TargetGroups) {
    const check = { protocol: HealthCheckProtocol ?? 'TCP', port: HealthCheckPort ?? '', path: HealthCheckPath ?? '/' };
    const known = targetGroups.get(arn) ?? { attributes: new Map(), targets: new Map() };
    targetGroups.set(arn, Object.assign(known, { port: Number(Port), check }));
  }
}
