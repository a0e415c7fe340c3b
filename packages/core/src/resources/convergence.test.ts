import { describe, expect, it } from 'vitest';
import { parseSpec } from '../cluster-file/parse.ts';
import { TransientError } from '../errors.ts';
import { createWorld } from './testing/world.ts';

const READ_BUCKET = { Action: 's3:GetObject', Resource: 'arn:aws:s3:::reports/100%/*' };

const everything = parseSpec({
  name: 'shop',
  tags: { team: 'sales' },
  loadBalancer: 'public',
  network: { create: { zones: 2, dnsServers: ['10.1.0.2'] }, allowedInboundCidrs: ['203.0.113.0/24'] },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server'] },
    edge: {
      count: 2,
      elasticIp: true,
      iam: { managedPolicies: ['arn:aws:iam::aws:policy/A'], statements: [READ_BUCKET] },
    },
    old: { iam: { statements: [READ_BUCKET] }, ingress: [{ ports: 80, groups: ['edge'] }] },
  },
});

const changed = parseSpec({
  name: 'shop',
  tags: { team: 'sales' },
  loadBalancer: 'internal',
  network: { create: { zones: 3, dnsServers: ['10.2.0.2'] }, allowedInboundCidrs: ['192.0.2.0/24'] },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server'], iam: { statements: [READ_BUCKET] } },
    edge: { count: 1, elasticIp: true, iam: { managedPolicies: ['arn:aws:iam::aws:policy/B'] } },
  },
});

type World = ReturnType<typeof createWorld>;
type Work = (world: World) => Promise<unknown>;

/** Runs `work` to its death at each call in turn, then `recover`. The account must end as it does without a death. */
async function dieAtEachCall(prepare: Work, work: Work, recover = work) {
  const undisturbed = createWorld();
  await prepare(undisturbed);
  const before = undisturbed.log.length;
  await work(undisturbed);
  const calls = undisturbed.log.slice(before);
  expect(calls.length).toBeGreaterThan(30);
  await recover(undisturbed);
  const expected = undisturbed.picture();

  for (const [at, call] of calls.entries()) {
    const world = createWorld();
    await prepare(world);
    const revive = world.dieAt(at);
    await expect(work(world)).rejects.toThrow('has died');
    revive();
    await recover(world);
    expect(world.picture(), `after dying at call ${at}, ${call.action}`).toEqual(expected);
  }
}

const resent = (_, proceed) => proceed().then(() => proceed());

const nothing: Work = async () => {};
const create: Work = (world) => world.apply(everything);
const remove: Work = (world) => world.delete(everything);

describe('a step that dies at any call', { timeout: 60_000 }, () => {
  it('is finished by the next run of a create', () => dieAtEachCall(nothing, create));
  it('is finished by the next run of a change', () => dieAtEachCall(create, (world) => world.apply(changed)));
  it('is finished by the next run of a delete', () => dieAtEachCall(create, remove));
  it('leaves nothing that a delete misses', () => dieAtEachCall(nothing, create, remove));
});

describe('applying again', () => {
  it('changes nothing, and gives the same answer', async () => {
    const world = createWorld();
    const first = await world.apply(everything);
    const mutations = world.mutations();
    expect(await world.apply(everything)).toEqual(first);
    expect(world.mutations()).toEqual(mutations);
  });

  it('ends where a fresh create of the changed file does', async () => {
    const [evolved, fresh] = [createWorld(), createWorld()];
    await evolved.apply(everything);
    await evolved.apply(changed);
    await fresh.apply(changed);
    expect(evolved.picture()).toEqual(fresh.picture());
  });

  it('mends what was changed by hand', async () => {
    const world = createWorld();
    await world.apply(everything);
    const expected = world.picture();

    const server = world.part('sg', 'groups/server');
    server.IpPermissions.shift();
    (server.IpPermissions[0].UserIdGroupPairs ?? server.IpPermissions[0].IpRanges)[0].Description = 'edited';
    server.IpPermissions.push(
      { IpProtocol: '-1', IpRanges: [{ CidrIp: '0.0.0.0/0' }] },
      { IpProtocol: 'tcp', FromPort: 22, ToPort: 22, Ipv6Ranges: [{ CidrIpv6: '::/0' }] },
    );
    server.IpPermissionsEgress = [];
    world.part('nat', 'nat/eu-west-1a').State = 'deleted';
    world.part('rtb', 'routes/public').Associations.push(world.part('rtb', 'routes/eu-west-1b').Associations.pop());
    world.part('subnet', 'public/eu-west-1a').MapPublicIpOnLaunch = false;
    Object.assign(world.part('role', 'groups/edge'), {
      PermissionsBoundary: undefined,
      managed: [{ PolicyArn: 'admin' }],
    });
    world.part('role', 'groups/old').inline[0].PolicyDocument = '{}';
    world.part('profile', 'groups/old').Roles = [];
    Object.assign(world.part('tg', 'load-balancer/4646'), {
      HealthCheckPath: '/',
      targets: [{ Id: 'i-stranger', Port: 4646 }],
    });
    world.part('listener', 'load-balancer/4646').DefaultActions = world.part(
      'listener',
      'load-balancer/8501',
    ).DefaultActions;
    world.instanceOf('shop-edge-1').SecurityGroups = [];
    await world.call('ec2', 'DisassociateAddress', world.part('eipalloc', 'nodes/shop-edge-2'));

    await world.apply(everything);
    expect(world.picture()).toEqual(expected);
  });

  it.each(['CreateVpc', 'CreateInternetGateway', 'CreateDhcpOptions', 'AllocateAddress', 'CreateRouteTable'])(
    'removes the twin that a resent %s left',
    async (call) => {
      const [world, clean] = [createWorld(), createWorld()];
      world.intercept(call, resent);
      await world.apply(everything);
      await clean.apply(everything);
      expect(world.picture()).toEqual(clean.picture());
    },
  );
});

describe('eventual consistency', () => {
  it.each([
    'CreateSubnet',
    'CreateSecurityGroup',
    'AuthorizeSecurityGroupIngress',
    'CreateRoute',
    'AssociateRouteTable',
    'CreateRole',
    'CreateInstanceProfile',
    'AddRoleToInstanceProfile',
  ])('has the step retried when a resent %s is refused', async (call) => {
    const world = createWorld();
    world.intercept(call, resent);
    await expect(world.apply(everything)).rejects.toThrow(TransientError);
  });

  it('waits for a new resource to be seen', async () => {
    const world = createWorld();
    world.refuse('CreateSubnet', 'InvalidVpcID.NotFound', { times: 6 });
    await world.apply(everything);
    expect(world.store.of('subnet').filter((subnet) => subnet.AvailabilityZone)).toHaveLength(4);
  });

  it('has the step retried when a listing missed something that exists', async () => {
    const world = createWorld();
    await world.apply(everything);
    const expected = world.picture();
    world.intercept('DescribeSecurityGroups', () => ({ SecurityGroups: [] }));
    await expect(world.apply(everything)).rejects.toThrow(TransientError);
    expect(world.picture()).toEqual(expected);
  });
});
