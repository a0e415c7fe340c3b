import { DroverError } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import { NotYet, type Progress } from '../../model/progress.ts';
import { nodeName, type ClusterSpec } from '../../model/spec.ts';
import { ownerTags, TAG, tagValue, toTagList } from '../../tags.ts';
import { fakeAws } from '../../testing/aws/fake-aws.ts';
import { stackSettings } from '../../testing/settings.ts';
import { buildNetwork } from '../build-network.ts';
import { connectNodes } from '../connect-nodes.ts';
import { removeNetwork } from '../remove-network.ts';

const ZONES = ['eu-west-1a', 'eu-west-1b', 'eu-west-1c'];

const nodeRights = {
  baseProfileArn: 'base-profile',
  agentPolicyArn: 'agent-policy',
  boundaryArn: 'boundary',
  path: '/drover/nodes/',
};

/** An account with the VPCs "home" and "away", and the steps around the network's: placement and launching. */
export function createWorld() {
  let now = 0;
  const clock = { now: () => now, sleep: async (milliseconds: number) => void (now += milliseconds) };
  const settings = { ...stackSettings(), nodeRights: { ...nodeRights } };
  const aws = fakeAws({ clock, settings });
  const { store } = aws;
  const existing = (cidr: string) => {
    const vpcId = store.add('vpc').id;
    const subnets = [{ subnetId: store.add('subnet', { VpcId: vpcId }).id, zone: ZONES[0], cidr }];
    return { vpcId, subnets, balancerSubnets: subnets };
  };
  const sites = { home: existing('172.31.0.0/20'), away: existing('10.9.0.0/24') };

  const progress: Progress = {
    async poll(_label, _deadline, attempt) {
      for (let tries = 0; ; tries++) {
        const result = await attempt();
        if (!(result instanceof NotYet)) return result;
        if (tries === 5) throw new DroverError(result.failure);
        await clock.sleep(1000);
      }
    },
    once: (_label, work) => work(),
    report: async () => {},
  };
  const deps = { aws: aws.services, settings, clock };
  const ownerOf = (spec: ClusterSpec) => ({
    stack: settings.stack,
    cluster: spec.name,
    clusterId: `id-of-${spec.name}`,
  });

  function clusterOf(spec: ClusterSpec): Cluster {
    const { create } = spec.network;
    const placements = Object.entries(spec.groups).map(([name, { vpc }]) => {
      const site =
        create && !vpc ? { created: { cidr: create.cidr, zones: ZONES.slice(0, create.zones) } } : sites[vpc ?? 'home'];
      return [name, { instanceTypes: [{ zones: ZONES }], securityGroupIds: [], subnets: [], ...site }];
    });
    const pins = { placements: Object.fromEntries(placements), releases: {}, networks: {} };
    const owner = ownerOf(spec);
    return {
      name: spec.name,
      id: owner.clusterId,
      aws: settings,
      ownerTags: ownerTags(owner),
      spec,
      pins,
      members: [],
    };
  }

  const instanceOf = (node: string) => store.of('i').find((instance) => tagValue(instance.Tags, TAG.node) === node);

  function terminate(keep: (node: string) => boolean) {
    for (const { id, Tags } of store.of('i')) {
      if (keep(tagValue(Tags, TAG.node) ?? '')) continue;
      store.all.delete(id);
      for (const address of store.of('eipalloc'))
        if (address.InstanceId === id) aws.ec2.calls.DisassociateAddress(address);
    }
  }

  function launch({ spec, pins, ownerTags }: Cluster) {
    return Object.entries(spec.groups).flatMap(([group, groupSpec]) =>
      Array.from({ length: groupSpec.count }, (_, index) => {
        const name = nodeName(spec.name, group, index + 1);
        const { vpcId, subnets, securityGroupIds, instanceProfileArn } = pins.networks[group]!;
        const fields = {
          VpcId: vpcId,
          SubnetId: subnets[index % subnets.length]!.subnetId,
          State: { Name: 'running' },
          SecurityGroups: securityGroupIds.map((GroupId) => ({ GroupId })),
          IamInstanceProfile: instanceProfileArn && { Arn: instanceProfileArn },
        };
        const Tags = toTagList({ ...ownerTags, [TAG.node]: name });
        return {
          name,
          group,
          spec: groupSpec,
          instanceId: (instanceOf(name) ?? store.add('i', { ...fields, Tags })).id,
        };
      }),
    );
  }

  const labelOf = ({ type, Tags, id }) =>
    `${type} ${tagValue(Tags, TAG.part)?.replace(/\/vpc-.*/, '') ?? tagValue(Tags, TAG.node) ?? id}`;

  return {
    ...aws,
    /** The call at this index from now takes effect but does not answer, and no later one arrives. Returns what ends this. */
    dieAt(at: number) {
      return aws.intercept('*', async (_, proceed) => {
        if (at < 0) throw new Error('The step has died');
        if (at-- > 0) return proceed();
        await proceed().catch(() => undefined);
        throw new Error('The step has died');
      });
    },
    instanceOf,
    terminate,
    part: (type: string, part: string) =>
      store.of(type).find((it) => labelOf(it) === `${type} ${part}` && it.State !== 'deleted'),

    async apply(spec: ClusterSpec, { keepInstances = false } = {}) {
      const planned = clusterOf(spec);
      const built = await buildNetwork(deps, planned, progress);
      const cluster = { ...planned, pins: { ...planned.pins, ...built } };
      const members = launch(cluster);
      terminate(
        (node) => keepInstances || !node.startsWith(`${spec.name}-`) || members.some(({ name }) => name === node),
      );
      return { ...built, addresses: await connectNodes(deps, { ...cluster, members }, progress) };
    },

    async delete(spec: ClusterSpec) {
      terminate((node) => !node.startsWith(`${spec.name}-`));
      await removeNetwork(deps, ownerOf(spec), progress);
    },

    /** Everything in the account, with each id replaced by what it stands for, so that two runs can be compared. */
    picture() {
      for (const group of store.of('tg')) group.targets = group.targets.filter(({ until }) => !until);
      const live = [...store.all.values()].filter((resource) => resource.State !== 'deleted');
      const spelled = live.map(({ PublicIp, PublicIpAddress, GroupName, ...fields }) => {
        const text = JSON.stringify(Object.fromEntries(Object.entries(fields).sort())).replace(
          /[a-z]+-\d{8}\b/g,
          (id) => (store.all.has(id) ? labelOf(store.get(id)) : 'gone'),
        );
        const inOrder = (items) => items.map((item) => JSON.stringify(item)).sort();
        return JSON.stringify(JSON.parse(text), (_, value) => (Array.isArray(value) ? inOrder(value) : value));
      });
      return spelled.sort();
    },

    /** A security group's rules, as "tcp 22 from 10.0.0.0/8". */
    rulesOf(part: string): string[] {
      const rules = this.part('sg', part).IpPermissions.map(
        ({ IpProtocol, FromPort, ToPort, IpRanges, UserIdGroupPairs }) => {
          const source =
            IpRanges?.[0].CidrIp ??
            tagValue(store.get(UserIdGroupPairs[0].GroupId).Tags, TAG.part)!.replace(/\/vpc-.*/, '');
          return `${IpProtocol} ${FromPort === ToPort ? FromPort : `${FromPort}-${ToPort}`} from ${source}`;
        },
      );
      return rules.sort();
    },
  };
}
