import assert from 'node:assert/strict';
import { accessOf } from '../faults/access.ts';
import { askerOf, shareSecrets } from '../faults/host.ts';
import { deployDrover } from '../faults/rig/drover.ts';
import { sleep } from '../faults/rig/time.ts';

const CORE = { cluster: 'core' };
const ALL = { allowReplace: 'true', allowRemove: 'true', allowDowntime: 'true', deleteVolumes: 'true' };
const SERVER = {
  count: 1,
  roles: ['consul-server', 'nomad-server'],
  volumes: { state: { size: 10, mount: '/opt/data', retain: false } },
};
const client = { count: 1, roles: ['nomad-client'] };
const job = (id: string) => ({
  content: `job "${id}" {\n group "g" {\n service {\n name = "${id}"\n }\n task "t" {\n driver = "docker"\n }\n }\n}`,
});
const ebs = (pluginId: string) => ({ ebs: { pluginId, volumes: { [pluginId]: { size: 5 } } } });

const FILES = {
  core: { nomad: { jobs: [job('theirs')], csi: ebs('core') }, groups: { server: SERVER, client } },
  shop: {
    consul: { join: CORE },
    nomad: { jobs: [job('shop')] },
    groups: { server: { count: 1, roles: ['nomad-server'] }, client },
  },
  extra: { consul: { join: CORE }, nomad: { join: CORE, jobs: [job('extra')], csi: ebs('extra') }, groups: { client } },
  west: {
    consul: { datacenter: 'west', federation: CORE },
    nomad: { region: 'west', federation: CORE },
    groups: { server: SERVER, client },
  },
};
const GUESTS = ['shop', 'extra', 'west'];

export async function startParts() {
  /** Aborts the running operation just before it would make a write that matches. */
  let abortBefore: RegExp | undefined;
  const drover = await deployDrover(({ action, input, invocation }, proceed) => {
    if (action !== 'BatchWriteItem' || !abortBefore?.test(JSON.stringify(input))) return proceed();
    abortBefore = undefined;
    Object.assign([...executions.values()].at(-1)!, { status: 'ABORTED', stopDate: new Date(Date.now()) });
    return invocation.die();
  });
  const { request, executions, errors, answer } = drover;
  const ask = async (verb: string, name: string, rest = '', { path = {}, ...more } = {}) =>
    (await request(`${verb} /v1/clusters/{name}${rest}`, { path: { name, ...path }, query: ALL, ...more })).body;

  async function ended(started) {
    assert.ok(executions.has(started.id), JSON.stringify(started));
    await executions.get(started.id)!.ended;
    assert.deepEqual(errors, []);
    return ask('GET', started.cluster, '/operations/{id}', { path: { id: started.id } });
  }
  async function must(started) {
    const operation = await ended(await started);
    assert.equal(operation.state, 'succeeded', JSON.stringify(operation.failure));
    return operation;
  }
  const fileOf = (name: string, changes = {}) => ({ body: { name, ...FILES[name], ...changes } });
  const apply = (name: string, changes = {}) => must(ask('PUT', name, '', fileOf(name, changes)));
  const refusal = async (name: string, changes) =>
    JSON.stringify((await ask('POST', name, '/plan', fileOf(name, changes))).problems);
  const instances = async (name: string) => (await ask('GET', name)).nodes.map(({ instanceId }) => instanceId);
  async function askCore(program: string, path: string) {
    const { nodes } = await ask('GET', 'core');
    const credentials = (await request('GET /v1/credentials/{name}', { path: { name: 'core' } })).body;
    return askerOf(drover, program, nodes.find(({ group }) => group !== 'client').instanceId, credentials)(path);
  }
  const tokens = async (mark: RegExp) =>
    (await askCore('consul', 'acl/tokens'))
      .filter(({ Description }) => mark.test(Description))
      .map(({ AccessorID }) => AccessorID);

  /** A reboot makes each agent find the servers, and use the keys, that its disk knows of. */
  async function guestsWork(guests = GUESTS) {
    for (const name of guests) await answer('RebootInstances', { InstanceIds: await instances(name) });
    await sleep(10_000);
    for (const name of guests) {
      const { findings } = await must(ask('POST', name, '/diagnose'));
      const health = findings.filter(({ subject }) => !subject.startsWith(name));
      assert.deepEqual(health.map(({ subject, cause }) => cause ?? subject).sort(), ['consul', 'nomad']);
    }
    if (guests.includes('west')) assert.equal((await askCore('consul', 'catalog/nodes?dc=west')).length, 2);
    if (guests.includes('west')) assert.equal((await askCore('nomad', 'nodes?region=west')).length, 1);
  }

  return {
    async 'only a cluster that exists can be joined'() {
      assert.match(await refusal('shop', {}), /names core, which does not exist/);
      await apply('core');
      assert.match(await refusal('shop', { consul: { join: CORE, version: '9.0.0' } }), /newer than the .* of core/);
      for (const name of GUESTS) await apply(name);
      for (const name of Object.keys(FILES))
        assert.deepEqual((await ask('POST', name, '/plan', fileOf(name))).changes, []);
    },

    async "each CSI plugin keeps to its cluster's clients, and no job is overwritten"() {
      for (const name of ['core', 'extra']) {
        const placed = await askCore('nomad', `job/csi-plugin-node-${name}/allocations`);
        assert.deepEqual(
          placed.map(({ NodeName }) => NodeName),
          [`${name}-client-1`],
        );
      }
      const taking = fileOf('extra', { nomad: { ...FILES.extra.nomad, jobs: [job('theirs')] } });
      assert.equal((await ended(await ask('PUT', 'extra', '', taking))).failure?.code, 'JOB_NAME_TAKEN');
      await apply('extra');
    },

    async 'what was joined can neither be deleted nor exchanged'() {
      assert.match(JSON.stringify(await ask('DELETE', 'core')), /joined by extra, shop, west/);
      assert.match(await refusal('shop', { consul: false }), /no longer joins core/);
      const passedOn = await request('POST /v1/credentials/{name}/joining', { path: { name: 'west' } });
      assert.equal(passedOn.body.code, 'NOTHING_TO_JOIN');
    },

    async "guests follow the replacement of the only server, and a move to another group's"() {
      const theirs = await tokens(/^Added by/);
      await must(ask('POST', 'core', '/nodes/{node}/replace', { path: { node: 'core-server-1' } }));
      await guestsWork();
      FILES.core.groups = { next: { ...SERVER, count: 3 }, client };
      await apply('core');
      await guestsWork();
      assert.deepEqual(await tokens(/^Added by/), theirs);
    },

    async "each side's rotation leaves the other's tokens and agents working"() {
      const [theirs, joined] = [await tokens(/^Added by/), await tokens(/^Added by Drover \[(shop|extra)/)];
      const leaver = await accessOf(drover, 'core').credentials();
      await must(ask('POST', 'core', '/rotate'));
      assert.deepEqual(await tokens(/^Added by Drover \[(shop|extra)/), joined);
      await accessOf(drover, 'core', 'west').expectLockedOut(leaver);
      await guestsWork();
      const ours = await tokens(/^Managed by/);
      for (const name of GUESTS) await must(ask('POST', name, '/rotate'));
      assert.deepEqual(await tokens(/^Managed by/), ours);
      const kept = (await tokens(/^Added by/)).filter((one) => theirs.includes(one));
      assert.deepEqual(kept, []);
      await guestsWork();
    },

    async 'a new CA waits for a guest that cannot follow, reaches all of them, and outlasts a restore'() {
      const [core, shop] = ['core', 'shop'].map((name) => accessOf(drover, name));
      const [leaver, { env }] = [await core.credentials(), await shop.credentials()];
      const [backup, earlier] = [(await must(ask('POST', 'core', '/backups'))).id, await tokens(/^Added by/)];
      const rotate = () => ask('POST', 'core', '/rotate', { query: { ...ALL, ca: 'true' } });
      abortBefore = /its tokens are rotated.*extra-client-1|extra-client-1.*its tokens are rotated/;
      assert.equal((await ended(await rotate())).failure?.code, 'GUEST_NOT_ROTATED');
      await guestsWork();
      await must(rotate());
      for (const name of Object.keys(FILES)) await accessOf(drover, 'core', name).expectNewCa(leaver);
      await accessOf(drover, 'core', 'west').expectLockedOut(leaver);
      assert.equal((await shop.credentials()).env.NOMAD_TOKEN, env.NOMAD_TOKEN);
      await guestsWork();

      const present = await tokens(/^Added by/);
      assert.notDeepEqual(present, earlier);
      await must(ask('POST', 'core', '/restore', { query: { ...ALL, backup } }));
      assert.deepEqual((await tokens(/^Added by/)).sort(), present.sort());
      await accessOf(drover, 'core', 'west').expectLockedOut(leaver);
      await guestsWork();
    },

    async 'a cluster with no servers is repaired, and has nothing to back up'() {
      const [lost] = await instances('extra');
      await answer('TerminateInstances', { InstanceIds: [lost] });
      await sleep(60_000);
      await drover.check();
      await Promise.all([...executions.values()].map(({ ended }) => ended));
      assert.notEqual((await instances('extra'))[0], lost);
      assert.equal((await ask('POST', 'extra', '/backups')).code, 'NOTHING_TO_BACK_UP');
      await guestsWork(['extra']);
    },

    async 'a secondary, and a Nomad on a joined Consul, are backed up and restored'() {
      for (const name of ['west', 'shop']) {
        await must(ask('POST', name, '/backups'));
        await must(ask('POST', name, '/restore'));
      }
      await guestsWork();
    },

    async 'a delete that cannot leave stops once, and then goes on'() {
      await answer('StopInstances', { InstanceIds: await instances('west') });
      await sleep(600_000);
      assert.match((await ended(await ask('DELETE', 'west'))).failure?.message, /could not leave the other/);
      await must(ask('DELETE', 'west'));
    },

    async 'a delete that is cut off once the agents have stopped is finished by the next'() {
      for (const like of ['west', 'extra']) {
        const nomad = like === 'west' ? { region: 'east', federation: CORE } : { join: CORE };
        const consul = like === 'west' ? { datacenter: 'east', federation: CORE } : { join: CORE };
        await apply('east', { groups: FILES[like].groups, consul, nomad });
        for (const program of ['nomad', 'consul']) {
          abortBefore = new RegExp(`${program}#reached`);
          assert.equal((await ended(await ask('DELETE', 'east'))).failure?.code, 'OPERATION_INTERRUPTED');
        }
        await must(ask('DELETE', 'east'));
      }
    },

    async "a guest takes away its own, and leaves the others' jobs running"() {
      await must(ask('DELETE', 'extra'));
      const running = (await askCore('nomad', 'jobs')).filter(({ Stop }) => !Stop).map(({ ID }) => ID);
      assert.deepEqual(running.sort(), ['csi-plugin-controller-core', 'csi-plugin-node-core', 'theirs']);
      assert.deepEqual(
        (await askCore('nomad', 'volumes')).map(({ ID }) => ID),
        ['core'],
      );
      assert.deepEqual(await tokens(/^Added by Drover \[extra/), []);
      await guestsWork(['shop']);
      await must(ask('DELETE', 'shop'));
    },

    async 'a foreign guest that failed half-way is taken out of what it had reached'() {
      const ingress = ['tcp', 'udp'].map((protocol) => ({ protocol, ports: '4646-8302', cidrs: ['172.31.0.0/16'] }));
      await apply('core', { groups: { next: { ...SERVER, count: 3, ingress }, client: { ...client, ingress } } });
      await shareSecrets(drover, 'core');
      const { privateIp } = (await ask('GET', 'core')).nodes.find(({ group }) => group === 'next');
      const foreign = (program: string, ...more: string[]) => ({
        addresses: [privateIp],
        ...Object.fromEntries(
          ['ca', 'caKey', 'token', ...more].map((one) => [one, { parameter: `/shop/${program}/${one}` }]),
        ),
      });
      const file = {
        consul: { join: { ...foreign('consul', 'gossipKey'), datacenter: 'dc1', cidrs: ['172.31.0.0/16'] } },
        nomad: { join: { ...foreign('nomad'), region: 'global' } },
        groups: { client },
      };
      const clients = async () => (await askCore('nomad', 'nodes')).map(({ Name }) => Name).sort();
      drover.parameters.values.set('/shop/consul/token', 'unknown');
      assert.equal(
        (await ended(await ask('PUT', 'shop', '', fileOf('shop', file)))).failure?.code,
        'JOIN_TOKEN_REFUSED',
      );
      assert.deepEqual(await clients(), ['core-client-1', 'shop-client-1']);
      await must(ask('DELETE', 'shop'));
      assert.deepEqual(await clients(), ['core-client-1']);
      await must(ask('DELETE', 'core'));
    },
  };
}
