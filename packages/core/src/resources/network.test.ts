import { describe, expect, it } from 'vitest';
import { parseSpec } from '../cluster-file/parse.ts';
import { cidrRange } from '../model/addresses.ts';
import { mostZones, subnetBlock } from '../model/subnet-layout.ts';
import { createWorld } from './testing/world.ts';

const OFFICE = '203.0.113.0/24';
const SERVER = { count: 3, roles: ['consul-server', 'nomad-server'] };
const CLIENT = { count: 1, roles: ['nomad-client'] };
const RIGHTS = { statements: [{ Action: 'sqs:SendMessage', Resource: '*' }] };

const file = (groups: object, more: object = {}) => parseSpec({ name: 'shop', groups, ...more });
const created = (create: object = {}) => ({ network: { create } });

describe('security groups', () => {
  it('open nothing to the outside unless the file says so', async () => {
    const world = createWorld();
    await world.apply(file({ server: SERVER, client: CLIENT, plain: { keyName: 'ops' } }));
    expect(world.rulesOf('groups/plain')).toEqual([]);
    expect(world.rulesOf('groups/server')).toContain('tcp 8300 from software');
    expect([...world.rulesOf('groups/server'), ...world.rulesOf('groups/client')].join()).not.toMatch(/from \d/);
  });

  it("open the roles' APIs to the allowed blocks, and SSH only where there is a key", async () => {
    const world = createWorld();
    await world.apply(
      file({ server: SERVER, plain: { keyName: 'ops' } }, { network: { allowedInboundCidrs: [OFFICE] } }),
    );
    const fromOffice = world.rulesOf('groups/server').filter((rule) => rule.endsWith(OFFICE));
    expect(fromOffice).toEqual([`tcp 4646 from ${OFFICE}`, `tcp 8501 from ${OFFICE}`]);
    expect(world.rulesOf('groups/plain')).toEqual([`tcp 22 from ${OFFICE}`]);
  });

  it("take a group's ingress once, and know a group in another VPC by its subnets", async () => {
    const world = createWorld();
    const ingress = [
      { ports: '8000-8100', protocol: 'udp', cidrs: [OFFICE], groups: ['app', 'remote'] },
      { ports: '8000-8100', protocol: 'udp', cidrs: [OFFICE] },
    ];
    await world.apply(file({ db: { ingress }, app: {}, remote: { vpc: 'away' } }));
    expect(world.rulesOf('groups/db')).toEqual(
      ['10.9.0.0/24', OFFICE, 'groups/app'].map((from) => `udp 8000-8100 from ${from}`),
    );
  });

  it('need no more rules for sixty groups of clients than for one', async () => {
    const [few, many] = [createWorld(), createWorld()];
    const clients = Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`pool${index}`, CLIENT]));
    await few.apply(file({ server: SERVER, pool0: CLIENT }));
    await many.apply(file({ server: SERVER, ...clients }));
    for (const part of ['groups/server', 'groups/pool0']) expect(many.rulesOf(part)).toEqual(few.rulesOf(part));
  });

  it('stay, with roles and addresses, while nodes of a removed group still run', async () => {
    const world = createWorld();
    await world.apply(file({ app: {}, old: { iam: RIGHTS, elasticIp: true } }));
    await world.apply(file({ app: {} }), { keepInstances: true });
    expect(['sg', 'role', 'profile'].filter((type) => !world.part(type, 'groups/old'))).toEqual([]);
    expect(world.store.of('eipalloc')).toMatchObject([{ InstanceId: world.instanceOf('shop-old-1').id }]);
  });
});

describe('roles', () => {
  it('are made, under the boundary, only for groups that need more than the agent', async () => {
    const world = createWorld();
    const { networks } = await world.apply(file({ plain: {}, box: { ssm: false }, sender: { iam: RIGHTS } }));
    expect(networks.plain!.instanceProfileArn).toBe('base-profile');
    expect(networks.box!.instanceProfileArn).toBeUndefined();
    expect(networks.sender!.instanceProfileArn).toMatch(
      /:instance-profile\/drover\/nodes\/shop\/\w+\/drover-shop-sender-/,
    );
    expect(world.store.of('role')).toMatchObject([
      { PermissionsBoundary: { PermissionsBoundaryArn: 'boundary' }, managed: [{ PolicyArn: 'agent-policy' }] },
    ]);
  });

  it("never hold the file's rights with neither Drover's boundary nor its guard, as a company's boundary comes and goes", async () => {
    const world = createWorld();
    const spec = file({ sender: { iam: { ...RIGHTS, managedPolicies: ['arn:aws:iam::aws:policy/Any'] } } });
    const states = new Set();
    world.intercept('*', async (_, proceed) => {
      const output = await proceed();
      for (const { PermissionsBoundary, managed, inline } of world.store.of('role')) {
        const has = (part: string) => managed.some(({ PolicyArn }) => PolicyArn.endsWith(part));
        if (has('Any') || inline.length > 0)
          states.add(PermissionsBoundary.PermissionsBoundaryArn + (has('guard') ? ' and guard' : ''));
      }
      return output;
    });
    const company = { boundaryArn: 'company', guardArn: 'guard' };
    for (const rights of [company, { boundaryArn: 'boundary', guardArn: undefined }, company]) {
      Object.assign(world.settings.nodeRights, rights);
      await world.apply(spec);
      expect(world.store.of('role')).toMatchObject([{ inline: [{ PolicyName: 'cluster-file' }] }]);
    }
    await world.delete(spec);
    expect([...states]).toEqual(['company and guard', 'boundary and guard', 'boundary']);
  });

  it("carry what the group's software needs", async () => {
    const world = createWorld();
    await world.apply(file({ server: SERVER, client: CLIENT }, { nomad: { csi: { ebs: {} } } }));
    expect(world.store.of('role')).toHaveLength(2);
    const controller = world.part('role', 'workloads/nomad.csi');
    expect(controller.inline[0].PolicyDocument).toContain('ec2:AttachVolume');
    expect(
      world.part('role', 'groups/client').inline.flatMap((one) => JSON.parse(one.PolicyDocument).Statement),
    ).toEqual([
      { Effect: 'Allow', Action: ['sts:AssumeRole'], Resource: [expect.stringContaining(controller.RoleName)] },
    ]);
    const [trust] = JSON.parse(controller.AssumeRolePolicyDocument).Statement;
    expect(trust.Condition.StringEquals['sts:ExternalId']).toMatch(/^[0-9a-f]{48}$/);

    await world.apply(file({ server: SERVER, client: CLIENT }));
    expect(world.store.of('role')).toHaveLength(1);
  });

  it('reach running nodes, and are emptied rather than deleted under them', async () => {
    const world = createWorld();
    await world.apply(file({ app: {} }));
    const { networks } = await world.apply(file({ app: { iam: RIGHTS } }));
    await world.apply(file({ app: {} }));
    expect(world.instanceOf('shop-app-1').IamInstanceProfile.Arn).toBe(networks.app!.instanceProfileArn);
    expect(world.part('role', 'groups/app')).toMatchObject({ inline: [], managed: [{ PolicyArn: 'agent-policy' }] });
  });

  it('get names and tags that IAM takes', async () => {
    const world = createWorld();
    const groups = Object.fromEntries(['a', 'b'].map((end) => ['g'.repeat(28) + end, { iam: RIGHTS }]));
    await world.apply(file(groups, { name: 'n'.repeat(30), tags: { owner: 'R&D', site: 'Zürich' } }));
    expect(world.store.of('role').map((role) => role.RoleName.length)).toEqual([64, 64]);
    const values = JSON.stringify(world.store.of('role')[0].Tags);
    expect(values).toContain('Zürich');
    expect(values).not.toContain('R&D');
  });
});

describe('a created network', () => {
  it("puts nodes in private subnets, each routed to its own zone's NAT gateway", async () => {
    const world = createWorld();
    const { networks } = await world.apply(file({ app: {}, edge: { publicIp: true } }, created({ zones: 2 })));
    expect(networks.app!.subnets.map(({ cidr }) => cidr)).toEqual(['10.0.0.0/19', '10.0.32.0/19']);
    expect(networks.edge!.subnets.map(({ cidr }) => cidr)).toEqual(['10.0.192.0/21', '10.0.200.0/21']);
    for (const [position, { zone, subnetId }] of networks.app!.subnets.entries()) {
      const table = world.part('rtb', `routes/${zone}`);
      expect(table.Associations).toMatchObject([{ SubnetId: subnetId }]);
      expect(world.store.get(table.Routes[0].NatGatewayId).SubnetId).toBe(networks.edge!.subnets[position]!.subnetId);
    }
  });

  it.each([16, 17, 18, 19, 20, 21, 22, 23, 24])(
    'of a /%i has subnets that AWS takes and that never overlap',
    (prefix) => {
      const vpc = `10.8.0.0/${prefix}`;
      const blocks = (['private', 'public'] as const).flatMap((tier) =>
        Array.from({ length: mostZones(vpc) }, (_, position) => cidrRange(subnetBlock(vpc, tier, position))),
      );
      expect(blocks.length).toBeGreaterThanOrEqual(8);
      expect(
        blocks.filter((block, index) => block.prefix > 28 || block.first <= (blocks[index - 1]?.last ?? 0)),
      ).toEqual([]);
      expect(blocks.at(-1)!.last).toBeLessThanOrEqual(cidrRange(vpc).last);
    },
  );

  it("goes back to Amazon's resolver when dnsServers is removed", async () => {
    const world = createWorld();
    await world.apply(file({ app: {} }, created({ dnsServers: ['10.1.0.2'] })));
    await world.apply(file({ app: {} }, created()));
    const [options, ...others] = world.store.of('dopt');
    expect(others).toEqual([]);
    expect(options.DhcpConfigurations[0].Values).toEqual([{ Value: 'AmazonProvidedDNS' }]);
    expect(world.part('vpc', 'vpc').DhcpOptionsId).toBe(options.id);
  });

  it("fails with AWS's reason if a NAT gateway does, and gets another on the next apply", async () => {
    const world = createWorld();
    const spec = file({ app: {} }, created({ zones: 1 }));
    const mend = world.intercept('CreateNatGateway', async (_, proceed) => {
      const { id } = (await proceed()).NatGateway;
      return { NatGateway: Object.assign(world.store.get(id), { State: 'failed', FailureMessage: 'No room' }) };
    });
    await expect(world.apply(spec)).rejects.toMatchObject({
      failure: { code: 'NAT_GATEWAY_FAILED' },
      message: expect.stringContaining('No room'),
    });
    mend();
    await world.apply(spec);
    expect(world.store.of('nat').map((nat) => nat.State)).toEqual(['failed', 'available']);
    expect(world.store.of('eipalloc')).toHaveLength(1);
  });
});

describe('ways in', () => {
  it("keep a node's Elastic IP for the node that replaces it", async () => {
    const world = createWorld();
    const spec = file({ edge: { elasticIp: true }, app: {} });
    const { addresses } = await world.apply(spec);
    expect(Object.keys(addresses)).toEqual(['shop-edge-1']);
    world.terminate(() => false);
    expect((await world.apply(spec)).addresses).toEqual(addresses);
    expect(world.store.of('eipalloc')).toMatchObject([{ InstanceId: world.instanceOf('shop-edge-1').id }]);
  });

  it('put only servers behind the load balancer, which goes when the file drops it', async () => {
    const [world, without] = [createWorld(), createWorld()];
    const [groups, network] = [{ server: SERVER, client: CLIENT }, { allowedInboundCidrs: [OFFICE] }];
    const { loadBalancer } = await world.apply(file(groups, { network, loadBalancer: 'internal' }));
    expect(world.store.get(loadBalancer!.arn)).toMatchObject({ Scheme: 'internal', State: { Code: 'active' } });
    expect(world.elb.instancesIn(world.part('tg', 'load-balancer/4646').id)).toEqual(
      [1, 2, 3].map((n) => world.instanceOf(`shop-server-${n}`).id),
    );
    expect(world.rulesOf('load-balancer')).toEqual([`tcp 4646 from ${OFFICE}`, `tcp 8501 from ${OFFICE}`]);
    expect(world.rulesOf('groups/server')).toContain('tcp 4646 from load-balancer');

    await world.apply(file(groups, { network }));
    await without.apply(file(groups, { network }));
    expect(world.picture()).toEqual(without.picture());
  });
});

describe('delete', () => {
  const groups = { server: { ...SERVER, elasticIp: true, iam: RIGHTS }, client: CLIENT };

  it.each([{}, created()])('leaves the account, and another cluster in it, as they were (%j)', async (network) => {
    const world = createWorld();
    await world.apply(file(groups, { name: 'other', loadBalancer: 'public', ...network }));
    const before = world.picture();
    const spec = file(groups, { loadBalancer: 'public', ...network });
    await world.apply(spec);
    await world.delete(spec);
    expect(world.picture()).toEqual(before);
  });

  it("names what is in the way, and leaves the user's own rule alone", async () => {
    const world = createWorld();
    const spec = file(groups);
    await world.apply(spec);
    const { id } = world.part('sg', 'groups/client');
    const database = world.store.add('sg', { IpPermissions: [{ UserIdGroupPairs: [{ GroupId: id }] }] });
    await expect(world.delete(spec)).rejects.toMatchObject({
      failure: { code: 'NETWORK_IN_USE' },
      message: expect.stringContaining(id),
    });
    expect(database.IpPermissions).toHaveLength(1);
    expect(world.store.of('eipalloc')).toEqual([]);
  });
});
