import { describe, expect, it } from 'vitest';
import { UBUNTU } from '../../testing/aws/new-account.ts';
import { corpAccount, OWNED, OWNER } from './testing/account.ts';

const app = (group: object, network: object = {}) => ({ network, groups: { app: group } });
const inCorp = (group: object, network: object = {}) => app(group, { vpc: 'corp', ...network });
const subnetsOf = (placement?: { subnets: readonly { subnetId: string }[] }) =>
  placement?.subnets.map(({ subnetId }) => subnetId);

describe('names', () => {
  it('resolve to the default VPC and the current image when the file gives none', async () => {
    expect(await corpAccount().resolve(app({}))).toEqual({
      app: {
        image: {
          source: 'ubuntu-24.04',
          imageId: 'ami-000000a1',
          architecture: 'amd64',
          rootDevice: '/dev/sda1',
          rootSize: 8,
        },
        roleRootSize: 0,
        instanceTypes: [{ name: 't3.medium', bus: 'nvme', zones: ['eu-west-1a', 'eu-west-1b', 'eu-west-1c'] }],
        vpcId: 'vpc-default',
        vpcBlocks: expect.any(Array),
        subnets: [
          { subnetId: 'subnet-default-a', zone: 'eu-west-1a', cidr: '172.31.0.0/20' },
          { subnetId: 'subnet-default-b', zone: 'eu-west-1b', cidr: '172.31.16.0/20' },
        ],
        securityGroupIds: [],
      },
    });
  });

  it('may be ids, Name tags or group names, and differ by group', async () => {
    const placements = await corpAccount().resolve({
      network: { vpc: 'corp', subnets: ['private-b', 'subnet-private-a'] },
      groups: {
        app: { securityGroups: ['web', 'Web servers', 'sg-web'] },
        other: { vpc: 'default', instanceType: 't2.micro' },
      },
    });
    expect(subnetsOf(placements.app)).toEqual(['subnet-private-b', 'subnet-private-a']);
    expect(placements.app!.securityGroupIds).toEqual(['sg-web']);
    expect(subnetsOf(placements.other)).toEqual(['subnet-default-b']);
    expect(placements.other!.instanceTypes[0]!.bus).toBe('xen');
  });

  it('are refused when two things share them, with the ids to choose from', async () => {
    const { store, resolve } = corpAccount();
    store.add('vpc', { ...store.get('vpc-corp'), VpcId: 'vpc-twin' });
    await expect(resolve(inCorp({}))).rejects.toMatchObject({
      problems: [{ path: ['network', 'vpc'], hint: expect.stringContaining('vpc-corp, vpc-twin') }],
    });
  });

  it('cost the same calls for a hundred groups as for one', async () => {
    const [one, many] = [corpAccount(), corpAccount()];
    await one.resolve(app({}));
    await many.resolve({ groups: Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`g${index}`, {}])) });
    const calls = ({ log }) => log.map(({ action }) => action).sort();
    expect(calls(many)).toEqual(calls(one));
  });
});

describe('a file is refused', () => {
  const disks = (count: number) => ({ volumes: { data: { size: 1, count } } });

  it.each([
    [app({}, { vpc: 'nope' }), 'network.vpc: eu-west-1 has no VPC "nope"'],
    [inCorp({ subnets: ['private-a', 'default-a'] }), 'groups.app.subnets.1: vpc-corp has no subnet "default-a"'],
    [app({ securityGroups: ['web'] }), 'groups.app.securityGroups.0: vpc-default has no security group "web"'],
    [app({ keyName: 'nope' }), 'groups.app.keyName: eu-west-1 has no key pair "nope"'],
    [
      app({ iam: { managedPolicies: ['Known', 'Nope'].map((name) => `arn:aws:iam::aws:policy/${name}`) } }),
      'managedPolicies.1: there is no policy',
    ],
    [
      app({ instanceType: ['m5.large', 'm99.large'] }),
      'groups.app.instanceType.1: eu-west-1 has no instance type m99.large',
    ],
    [app({ instanceType: ['m5.large', 'm7g.large'] }), 'instanceType.1: m7g.large is arm64, but m5.large is amd64'],
    [app({ instanceType: 't2.micro', spot: true }), 'instanceType.0: t2.micro is not sold as a spot instance'],
    [
      inCorp({ instanceType: 't2.micro', subnets: ['private-a'] }),
      'private-a is in eu-west-1a, which does not offer t2.micro',
    ],
    [app(disks(4)), 'groups.app.volumes: t3.medium takes 3 volumes beside its root, not 4'],
    [app({ image: 'ami-00000404' }), 'groups.app.image: eu-west-1 has no image ami-00000404'],
    [app({ image: 'ami-000000b1' }), 'groups.app.image: ami-000000b1 is built for arm64, which t3.medium does not run'],
    [app({ image: 'ami-000000c1' }), 'is a Windows image'],
    [app({ image: '/app/none' }), 'the parameter /app/none does not exist'],
    [app({ image: '/app/password' }), /^groups.app.image: the parameter \/app\/password does not hold an AMI id$/],
    [app({ rootVolume: { size: 7 } }), "groups.app.rootVolume.size: 7 GiB is smaller than the image's 8 GiB"],
    [inCorp({ subnets: ['isolated'] }), 'groups.app.subnets.0: isolated has no way to reach SSM'],
    [inCorp({ subnets: ['broken'] }), 'broken has no way to reach SSM'],
    [inCorp({ subnets: ['public-a'] }), 'the nodes would have no public address'],
    [app({ publicIp: false }), 'network.vpc: no subnet of vpc-default suits the group app'],
    [inCorp({ subnets: ['private-a'], elasticIp: true }), 'an Elastic IP would not work'],
    [
      inCorp({ subnets: ['private-a'], privateIps: ['10.0.2.9'] }),
      "privateIps.0: 10.0.2.9 is outside the group's subnets",
    ],
    [inCorp({ privateIps: ['10.0.1.3'] }), '10.0.1.3 is reserved in 10.0.1.0/24'],
    [inCorp({ privateIps: ['10.0.1.255'] }), '10.0.1.255 is reserved'],
    [inCorp({ count: 501 }), "groups.app.count: the group's subnets have 500 free addresses"],
    [
      { network: { create: { cidr: '10.9.0.0/24', zones: 1 } }, groups: { web: { count: 20 }, worker: { count: 20 } } },
      'groups.web.count: the subnets that web, worker share have 27 free addresses, too few for 40 nodes',
    ],
    [
      { network: { vpc: 'corp' }, groups: { a: { count: 200, subnets: ['private-a'] }, b: { count: 301 } } },
      'groups.b.count: the subnets that a, b share have 500 free addresses, too few for 501 nodes',
    ],
    [app({ count: 11, publicIp: true }, { create: { cidr: '10.9.0.0/24', zones: 1 } }), 'have 10 free addresses'],
    [
      app({ cloudInit: { mounts: [['ephemeral0', '/scratch']] } }),
      /mounts.0.*instance store of t3.medium does not exist/,
    ],
    [app({}, { create: { zones: 4 } }), 'network.create.zones: eu-west-1 has 3 zones'],
    [app({}, { create: { cidr: '10.0.0.0/24', zones: 5 } }), '10.0.0.0/24 has room for 4 zones'],
    [app({ privateIps: ['10.0.192.9'] }, { create: {} }), "10.0.192.9 is outside the group's subnets"],
    [app({ securityGroups: ['web'] }, { create: {} }), 'groups.app.securityGroups: cannot name anything'],
  ])('case %#: %j', async (file, problem) => {
    expect(await corpAccount().problems(file)).toEqual([
      expect[typeof problem === 'string' ? 'stringContaining' : 'stringMatching'](problem as string),
    ]);
  });

  it('for growing past the free addresses, and not for the ones that its nodes hold', async () => {
    const account = corpAccount();
    const file = (count: number) => inCorp({ count, subnets: ['private-a'] });
    const previous = await account.resolve(file(2));
    for (const Name of ['running', 'stopped', 'terminated']) {
      account.store.add('i', { SubnetId: 'subnet-private-a', State: { Name }, Tags: OWNED });
    }
    expect(await account.problems(file(252), { previous, owner: OWNER })).toEqual([]);
    expect(await account.problems(file(253), { previous, owner: OWNER })).toEqual([
      expect.stringContaining('250 free addresses, too few for 251 more nodes'),
    ]);
  });

  it('for all its problems at once, and for a shared one only once', async () => {
    const problems = await corpAccount().problems({
      network: { vpc: 'corp', subnets: ['nope'] },
      groups: { a: { keyName: 'nope', image: 'ami-00000404' }, b: { instanceType: 'm99.large' } },
    });
    expect(problems.map((problem) => problem.split(':')[0])).toEqual([
      'groups.a.image',
      'groups.a.keyName',
      'groups.b.instanceType.0',
      'network.subnets.0',
    ]);
  });

  it("for an address in use, unless the cluster's own node has it", async () => {
    const { store, problems } = corpAccount();
    const file = inCorp({ privateIps: ['10.0.1.9'] });
    const holder = { PrivateIpAddresses: [{ PrivateIpAddress: '10.0.1.9' }], Attachment: { InstanceId: 'i-1' } };
    store.add('eni', { ...holder, VpcId: 'vpc-elsewhere' });
    expect(await problems(file)).toEqual([]);
    store.add('eni', { ...holder, VpcId: 'vpc-corp' });
    expect(await problems(file, { owner: OWNER })).toEqual(['groups.app.privateIps.0: 10.0.1.9 is in use by i-1']);
    store.add('i', { InstanceId: 'i-1', Tags: OWNED });
    expect(await problems(file, { owner: OWNER })).toEqual([]);
  });
});

describe('subnets', () => {
  it('that the file leaves open are the private ones that reach SSM, or the public ones for a public group', async () => {
    const { resolve } = corpAccount();
    const previous = await resolve(inCorp({}));
    expect(subnetsOf(previous.app)).toEqual(['subnet-private-a', 'subnet-private-b']);
    expect(subnetsOf((await resolve(inCorp({ publicIp: true }), { previous })).app)).toEqual(['subnet-public-a']);
  });

  it('with no route out serve through a proxy, through both endpoints, or without an agent', async () => {
    const { store, problems } = corpAccount();
    const subnets = ['isolated'];
    const endpoint = (service: string) => ({
      VpcId: 'vpc-corp',
      ServiceName: `com.amazonaws.eu-west-1.${service}`,
      State: 'available',
    });
    expect(await problems(inCorp({ subnets }, { proxy: 'http://10.0.1.5:3128' }))).toEqual([]);
    expect(await problems(inCorp({ subnets, ssm: false }))).toEqual([]);
    store.add('vpce', endpoint('ssm'));
    expect(await problems(inCorp({ subnets }))).toHaveLength(1);
    store.add('vpce', endpoint('ssmmessages'));
    expect(await problems(inCorp({ subnets }))).toEqual([]);
  });

  it("for a public load balancer are public ones in the servers' zones", async () => {
    const { resolve, problems } = corpAccount();
    const file = (subnets: string[]) => ({ ...inCorp({ roles: ['consul-server'], subnets }), loadBalancer: 'public' });
    expect((await resolve(file(['private-a']))).app!.balancerSubnets).toMatchObject([{ subnetId: 'subnet-public-a' }]);
    expect(await problems(file(['private-a', 'private-b']))).toEqual([
      'loadBalancer: vpc-corp has no public subnet in eu-west-1b, where the group app runs',
    ]);
  });
});

describe('pins', () => {
  it("keep the image, also for a new group, until the file's image or architecture changes", async () => {
    const { store, ssm, resolve } = corpAccount();
    const previous = await resolve(app({}));
    ssm.published.set(UBUNTU, 'ami-000000a2');
    store.all.delete('ami-000000a1');
    const groups = { app: {}, added: {}, arm: { instanceType: 'm7g.large' }, other: { image: UBUNTU } };
    const images = Object.values(await resolve({ groups }, { previous })).map(({ image }) => image.imageId);
    expect(images).toEqual(['ami-000000a1', 'ami-000000a1', 'ami-000000b1', 'ami-000000a2']);
  });

  it('give the earlier file its own image back, not the newest of that name', async () => {
    const { ssm, resolve } = corpAccount();
    const first = await resolve(app({}));
    ssm.published.set(UBUNTU, 'ami-000000a2');
    const changed = await resolve(app({ image: 'ami-000000a2' }), { previous: first });
    const again = await resolve(app({ image: 'ami-000000a2' }), { previous: changed });
    expect((await resolve(app({}), { previous: again })).app!.image.imageId).toBe('ami-000000a1');
  });

  it('keep the subnets that Drover chose when the VPC gains another', async () => {
    const { store, resolve } = corpAccount();
    const previous = await resolve(app({}));
    store.add('subnet', { ...store.get('subnet-default-b'), SubnetId: 'subnet-new', AvailabilityZone: 'eu-west-1c' });
    expect(await resolve(app({}), { previous })).toEqual(previous);
  });

  it('let a created network gain zones, and refuse to shrink, move or drop it', async () => {
    const { resolve, problems } = corpAccount();
    const file = (create: object) => app({ instanceType: 'm7g.large' }, { create });
    const previous = await resolve(file({ zones: 2 }));
    expect(previous.app!.created).toEqual({ cidr: '10.0.0.0/16', zones: ['eu-west-1b', 'eu-west-1c'] });
    const grown = await resolve(app({}, { create: { zones: 3 } }), { previous });
    expect(grown.app!.created!.zones).toEqual(['eu-west-1b', 'eu-west-1c', 'eu-west-1a']);
    expect(await problems(file({ zones: 1 }), { previous })).toEqual([expect.stringContaining('cannot shrink')]);
    expect(await problems(file({ cidr: '10.1.0.0/16' }), { previous })).toEqual([
      expect.stringContaining('block is 10.0.0.0/16'),
    ]);
    expect(await problems(app({}), { previous })).toEqual([expect.stringContaining('no group would be left')]);
  });
});
