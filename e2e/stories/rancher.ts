import assert from 'node:assert/strict';
import { said, startOperator } from './operator.ts';

type Operator = Awaited<ReturnType<typeof startOperator>>;

const ALL_ROLES = ['k8s-etcd', 'k8s-control-plane', 'k8s-worker'];
const SERVERS = ['server-1', 'server-2', 'server-3'];
const ANYTHING = { allowReplace: 'true', allowRemove: 'true', allowDowntime: 'true', deleteVolumes: 'true' };
const ETCD = '/var/lib/rancher/agent/etcd';
const DEMO = { part: 'rancher.clusters.demo' };

/** The stand-in's downstream etcd is a text file on each member. Adds a line to it if one is given, and returns its last. */
async function lastInEtcd({ drover, instanceOf }: Operator, node: string, line?: string) {
  const host = drover.hosts.view(await instanceOf(node));
  if (line) host.writeFile(ETCD, `${host.readFile(ETCD)}\n${line}`);
  return host.readFile(ETCD).split('\n').at(-1);
}
const pool = (cluster: string, roles: string[], count: number) => ({ count, roles, kubernetes: { cluster } });

/** Each part edits it, and leaves it applied. */
const file = {
  name: 'ranch',
  defaults: { image: 'ubuntu-24.04', instanceType: 'm5.large' },
  network: { vpc: 'default' },
  rancher: { hostname: 'rancher.example.com', version: '2.14.4', clusters: { demo: {} } },
  groups: {
    server: { count: 1, roles: ['rancher-server'] },
    control: pool('demo', ALL_ROLES, 1),
    worker: pool('demo', ['k8s-worker'], 2),
  },
};
const { rancher, groups } = file;

const PARTS: Record<string, (operator: Operator) => Promise<void>> = {
  async 'a Helm release that has failed is run again by the old file'({ apply, ended, put }) {
    await apply(file);
    const { failure } = await ended(
      await put({ ...file, rancher: { ...rancher, values: { service: { type: 'Odd' } } } }),
    );
    assert.equal(failure.code, 'HELM_RELEASE_FAILED');
    assert.match(failure.log, /Unsupported value/);
    await apply(file);
  },

  async 'a chart that cannot be fetched fails an upgrade within minutes, and the old file is the way back'(operator) {
    const unpublished = { ...file, rancher: { ...rancher, version: '2.15.40' } };
    const { failure } = await operator.ended(await operator.put(unpublished, { allowDowntime: 'true' }));
    assert.equal(failure.code, 'HELM_RELEASE_FAILED');
    assert.match(failure.log, /version "2.15.40" not found/);
    await operator.apply(file);
    assert.deepEqual(await operator.plan(file), []);
  },

  async 'an upgrade that Rancher does not support is refused with the next stop'({ put }) {
    const { problems } = await put({ ...file, rancher: { ...rancher, version: '2.15.0' } });
    assert.match(problems[0].hint, /2\.15\.2/);
  },

  async 'a lone server that is lost comes back from its backup'({ run, byHand, check, view, credentials }) {
    await run('backups');
    const before = await credentials();
    await byHand('Terminate', 'server-1');
    assert.equal(await check(), undefined);
    assert.match((await view()).health.advice.join(), /drover restore ranch/);
    assert.deepEqual(said(await run('restore'), /^(Registering|Deleting)/), []);
    assert.deepEqual(await credentials(), before);
  },

  async 'it grows over several rounds, and gives each note once'({ apply, view }) {
    groups.server.count = groups.control.count = 3;
    groups.edge = pool('edge', ALL_ROLES, 1);
    rancher.clusters.edge = { distribution: 'k3s' };
    const operation = await apply(file);
    assert.equal((await view()).nodes.length, 9);
    assert.equal(said(operation, /rancher\.example\.com/).length, 1);
  },

  async 'a hop limit that is too low for Cilium is raised on the running instance'({
    drover,
    apply,
    plan,
    instanceOf,
  }) {
    const overlay = {
      ...file,
      rancher: {
        ...rancher,
        clusters: { ...rancher.clusters, lab: { cni: 'cilium', ebsCsi: true, awsCloudProvider: true } },
      },
      groups: { ...groups, lab: pool('lab', ALL_ROLES, 1) },
    };
    await apply(overlay);
    const InstanceId = await instanceOf('lab-1');
    await drover.answer('ModifyInstanceMetadataOptions', { InstanceId, HttpPutResponseHopLimit: 2 });
    assert.deepEqual(await plan(overlay), ['node ranch-lab-1']);
    await apply(overlay);
    assert.deepEqual([await plan(overlay), await instanceOf('lab-1')], [[], InstanceId]);
    await apply(file, ANYTHING);
  },

  async 'a worker is repaired while a server and another worker are stopped'({ byHand, check, instanceOf, apply }) {
    const before = await instanceOf('worker-1');
    await byHand('Stop', 'server-1', 'worker-2');
    await byHand('Terminate', 'worker-1');
    assert.equal((await check()).kind, 'repair');
    assert.notEqual(await instanceOf('worker-1'), before);
    await apply(file);
  },

  async 'a dead server and a dead etcd node are repaired'({ byHand, check, view }) {
    await byHand('Terminate', 'server-1', 'control-2');
    assert.equal((await check()).kind, 'repair');
    assert.equal((await view()).state, 'ready');
  },

  async 'an upgrade takes a backup before each server, the leader last, and leaves the other nodes alone'({
    apply,
    backups,
    plan,
  }) {
    const changeBackups = async () => (await backups()).filter(({ reason }) => reason === 'change').length;
    const before = await changeBackups();
    rancher.version = '2.15.2';
    rancher.clusters.demo = { kubernetesVersion: 'v1.36.3+rke2r1' };
    const nodes = (await plan(file)).filter((change) => change.startsWith('node'));
    assert.deepEqual(
      nodes,
      SERVERS.map((name) => `node ranch-${name}`),
    );
    // In the stand-in, the server that has run for longest leads.
    const order = said(await apply(file), /^Restarting/).map((message) => /server-\d/.exec(message)[0]);
    assert.deepEqual(order, ['server-1', 'server-3', 'server-2']);
    assert.equal(await changeBackups(), before + 3);
  },

  async 'a roll replaces every node of a cluster and of Rancher'({ apply, instanceOf, credentials }) {
    const nodes = [...SERVERS, 'control-1', 'control-2', 'control-3', 'worker-1', 'worker-2'];
    const [before, access] = [await Promise.all(nodes.map(instanceOf)), await credentials()];
    for (const group of [groups.server, groups.control, groups.worker]) group.instanceType = 'm5.xlarge';
    await apply(file);
    for (const node of nodes) assert.ok(!before.includes(await instanceOf(node)), node);
    assert.deepEqual(await credentials(), access);
  },

  async 'the last server of three is recovered with a token that no backup has'(operator) {
    await operator.run('rotate');
    const before = [await operator.credentials(), await operator.instanceOf('server-3')];
    await operator.byHand('Terminate', 'server-1', 'server-2');
    assert.deepEqual(said(await operator.run('recover', { deleteVolumes: 'true' }), /^(Registering|Deleting)/), []);
    assert.deepEqual([await operator.credentials(), await operator.instanceOf('server-3')], before);
    assert.deepEqual(await operator.plan(file), []);
  },

  async 'rotate replaces every token'({ run, post, credentials }) {
    const before = await credentials();
    await run('rotate');
    const after = await credentials();
    assert.notEqual(after.env.RANCHER_TOKEN, before.env.RANCHER_TOKEN);
    assert.notEqual(after.env.RANCHER_PASSWORD, before.env.RANCHER_PASSWORD);
    assert.equal((await post('rotate', { ca: 'true' })).code, 'CA_PINNED');
    assert.notEqual(after.kubeconfigs.demo, before.kubeconfigs.demo);
  },

  async 'a diagnosis names a server that is not ready'({ run, byHand, apply }) {
    const causeOf = async () => (await run('diagnose')).findings.find(({ subject }) => subject === 'rancher').cause;
    assert.equal(await causeOf(), undefined);
    await byHand('Stop', 'server-2');
    assert.match(await causeOf(), /ranch-server-2 is not a ready node/);
    await apply(file);
  },

  async 'a backup that is older than a cluster brings Rancher back, and leaves that cluster alone'(operator) {
    await operator.run('backups');
    await operator.byHand('Terminate', ...SERVERS);
    assert.match((await operator.put(file)).problems[0].hint, /drover restore ranch/);
    const backup = (await operator.backups()).at(-1).id;
    const { failure } = await operator.ended(await operator.post('restore', { backup }));
    assert.deepEqual([failure.code, failure.node], ['CLUSTER_UNKNOWN_TO_RANCHER', 'ranch-edge-1']);
  },

  async 'the newest backup brings back the clusters, with the nodes that they had'({ run, plan, instanceOf }) {
    const before = await instanceOf('worker-1');
    assert.deepEqual(
      said(await run('restore', { allowReplace: 'true', allowRemove: 'true' }), /^(Registering|Deleting)/),
      [],
    );
    assert.deepEqual([await instanceOf('worker-1'), await plan(file)], [before, []]);
  },

  async 'a node that has joined since the backup is registered again'({ apply, run }) {
    groups.worker.count = 3;
    await apply(file);
    assert.equal(
      said(await run('restore', { allowReplace: 'true', allowRemove: 'true' }), /^Registering 1 node/).length,
      1,
    );
  },

  async 'one Kubernetes cluster goes back to its backup on new etcd nodes, with consent, and nothing else does'(
    operator,
  ) {
    const { run, post, instanceOf, plan } = operator;
    const [members, others] = [
      ['control-1', 'control-2', 'control-3'],
      ['server-1', 'worker-1', 'edge-1'],
    ];
    const write = (line) => Promise.all([...members, 'edge-1'].map((node) => lastInEtcd(operator, node, line)));
    await write('backed up');
    await run('backups');
    await write('later');
    const before = await Promise.all(others.map(instanceOf));
    assert.equal((await post('restore', DEMO)).code, 'CONSENT_NEEDED');
    assert.equal((await post('restore', { part: 'demo' })).code, 'PART_NOT_FOUND');
    await run('restore', { ...DEMO, allowReplace: 'true' });
    assert.deepEqual(await write(), ['backed up', 'backed up', 'backed up', 'later']);
    assert.deepEqual([await Promise.all(others.map(instanceOf)), await plan(file)], [before, []]);
  },

  async 'a cluster that has lost its quorum holds up no other node'({ byHand, check, plan, apply, view, run }) {
    await byHand('Terminate', 'control-1', 'control-2', 'server-2');
    assert.equal((await check()).kind, 'repair');
    groups.extra = pool('edge', ['k8s-worker'], 1);
    assert.deepEqual(await plan(file), ['cluster ranch', 'node ranch-extra-1', 'lost quorum rancher.clusters.demo']);
    await apply(file);
    await run('backups');
    await run('restore', { allowReplace: 'true', allowRemove: 'true' });
    const { state, health } = await view();
    assert.equal(state, 'degraded');
    assert.match(health.advice.join(), /take rancher.clusters.demo and its groups out of the file/);
  },

  async 'it comes back from the last backup that has it, also with no etcd node left'(operator) {
    await operator.byHand('Terminate', 'control-3');
    const { failure } = await operator.ended(await operator.post('backups'));
    assert.match(failure.message, /lacks rancher.clusters.demo\./);
    await operator.run('restore', DEMO);
    assert.deepEqual([await lastInEtcd(operator, 'control-2'), (await operator.view()).state], ['backed up', 'ready']);
    await operator.run('backups');
    await operator.byHand('Terminate', 'control-1', 'control-2');
  },

  async 'a cluster without quorum can be dropped, and the servers shrink to one, which no removed one joins again'({
    apply,
    view,
  }) {
    delete groups.control;
    delete groups.worker;
    delete rancher.clusters.demo;
    groups.server.count = 1;
    await apply(file, ANYTHING);
    const { state, nodes } = await view();
    assert.deepEqual([state, nodes.length], ['ready', 3]);
  },

  async 'a deleted cluster is restored with its password, and its Kubernetes cluster with its etcd'(operator) {
    await lastInEtcd(operator, 'edge-1', 'before the delete');
    await operator.run('backups');
    const before = await operator.credentials();
    await operator.succeeded(await operator.ask('DELETE /v1/clusters/{name}'));
    await operator.run('restore');
    const after = await operator.credentials();
    assert.deepEqual(after.env, before.env);
    assert.equal(after.kubeconfigs.edge, before.kubeconfigs.edge);
    assert.equal(await lastInEtcd(operator, 'edge-1'), 'before the delete');
  },

  async 'the backup of an earlier Kubernetes cluster of the same name ends no node'({
    apply,
    post,
    ended,
    instanceOf,
  }) {
    await apply({ ...file, rancher: { ...rancher, clusters: {} }, groups: { server: groups.server } }, ANYTHING);
    await apply(file);
    const before = await instanceOf('edge-1');
    const { failure } = await ended(await post('restore', { part: 'rancher.clusters.edge', allowReplace: 'true' }));
    assert.deepEqual([failure.code, await instanceOf('edge-1')], ['BACKUP_DOES_NOT_FIT', before]);
  },
};

export async function startParts() {
  const operator = await startOperator('ranch');
  return Object.fromEntries(Object.entries(PARTS).map(([name, part]) => [name, () => part(operator)]));
}
