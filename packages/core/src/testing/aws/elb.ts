import { fail, type Backend } from './backend.ts';
import { elbTargets } from './elb-targets.ts';

const PROVISIONING_SECONDS = 0.3;

export function elb(backend: Backend) {
  const { store, later, page } = backend;
  const { calls: targetCalls, ...targets } = elbTargets(backend);
  const { get } = store;
  const zonesOf = (subnets: string[]) => subnets.map((SubnetId) => ({ SubnetId }));
  const listenersOf = (arn: string) => store.of('listener').filter((listener) => listener.LoadBalancerArn === arn);
  const named = ({ Name }) => (Name.length > 32 ? fail('ValidationError') : Name);

  function list(input, name: string, type, wanted?: string[]) {
    const found = store.of(type).filter(({ Name, id }) => !wanted || wanted.includes(Name) || wanted.includes(id));
    return wanted && found.length === 0 ? fail('NotFoundException') : page(input, name, found, 'Marker', 'NextMarker');
  }

  /** Creating the same thing again succeeds, and gives the first. */
  function add(type, fields) {
    const keys = fields.Name ? ['Name', 'Port'] : ['LoadBalancerArn', 'Port'];
    return store.of(type).find((one) => keys.every((key) => one[key] === fields[key])) ?? store.add(type, fields);
  }

  const calls = {
    DescribeLoadBalancers: (input) => list(input, 'LoadBalancers', 'nlb', input.Names ?? input.LoadBalancerArns),
    CreateLoadBalancer({ Subnets, ...input }) {
      const place = { VpcId: get(Subnets[0]).VpcId, AvailabilityZones: zonesOf(Subnets) };
      const DNSName = `${named(input)}.example`;
      const balancer = add('nlb', {
        ...input,
        ...place,
        DNSName,
        CanonicalHostedZoneId: 'ZELB',
        State: { Code: 'provisioning' },
      });
      later(PROVISIONING_SECONDS, () => (balancer.State = { Code: 'active' }));
      return { LoadBalancers: [balancer] };
    },
    SetSubnets: (input) => void (get(input.LoadBalancerArn).AvailabilityZones = zonesOf(input.Subnets)),
    SetSecurityGroups: (input) => void Object.assign(get(input.LoadBalancerArn), input),
    DeleteLoadBalancer({ LoadBalancerArn }) {
      for (const { id } of listenersOf(LoadBalancerArn)) store.remove(id);
      store.remove(LoadBalancerArn);
    },
    DescribeTags: ({ ResourceArns }) => ({
      TagDescriptions: ResourceArns.map((ResourceArn) => ({ ResourceArn, Tags: get(ResourceArn).Tags })),
    }),

    DescribeTargetGroups: (input) => list(input, 'TargetGroups', 'tg', input.Names ?? input.TargetGroupArns),
    CreateTargetGroup: (input) => ({
      TargetGroups: [add('tg', { ...input, TargetGroupName: named(input), targets: [] })],
    }),
    ModifyTargetGroup: (input) => void Object.assign(get(input.TargetGroupArn), input),
    ModifyTargetGroupAttributes: (input) => void Object.assign(get(input.TargetGroupArn), input),
    DeleteTargetGroup: ({ TargetGroupArn }) => store.remove(TargetGroupArn, 'ResourceInUseException'),
    ...targetCalls,

    DescribeListeners: (input) => page(input, 'Listeners', listenersOf(input.LoadBalancerArn), 'Marker', 'NextMarker'),
    CreateListener: (input) => ({ Listeners: [add('listener', input)] }),
    ModifyListener: (input) => void Object.assign(get(input.ListenerArn), { Certificates: undefined }, input),
    DeleteListener: ({ ListenerArn }) => store.remove(ListenerArn),
  };
  return { calls, ...targets };
}

export function classicElb({ store, page }: Backend) {
  const calls = {
    DescribeLoadBalancers: (input) =>
      page(input, 'LoadBalancerDescriptions', store.of('classic'), 'Marker', 'NextMarker'),
    DescribeTags: ({ LoadBalancerNames }) => ({ TagDescriptions: LoadBalancerNames.map(store.get) }),
  };
  return { calls };
}
