import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ec2ChangesDuring, leftovers, ok } from './testing/clusters.ts';
import { keyPair } from './testing/copies.ts';
import { createCorpVpcs } from './testing/corp-vpc.ts';
import { RELEASES } from './testing/releases.ts';
import { addNodes, startOnRelease, type Upgrade } from './testing/upgrade.ts';

/** The release's examples, each with a group to grow and a node to replace. */
const HOST = { name: 'starter', example: 'starter.yaml', grow: 'client', replace: 'starter-server-2' };
const GUEST = { name: 'reports', example: 'join-cluster.yaml', grow: 'client', replace: 'reports-client-1' };
const WITH_SERVERS = [
  HOST,
  { name: 'store', example: 'csi.yaml', grow: 'client', replace: 'store-client-1' },
  { name: 'secrets', example: 'vault.yaml', grow: 'client', replace: 'secrets-server-1' },
  { name: 'ranch', example: 'rancher.yaml', grow: 'worker', replace: 'ranch-worker-1' },
];
const MACHINES = { name: 'ops', example: 'node-groups.yaml', grow: 'worker', replace: 'ops-nfs-1' };
const CLUSTERS = [...WITH_SERVERS, MACHINES, GUEST];
const NAMES = CLUSTERS.map(({ name }) => name);

const SHRUNK = `version: 1
name: shrunk
groups:
  db: { count: 2, volumes: { data: { size: 1, mount: /srv/data, backup: true } } }
`;
const DELETED = `version: 1
name: deleted
groups:
  server: { count: 1, roles: [consul-server], volumes: { state: { size: 1, mount: /opt/data } } }
`;

/** Waits for all, so that a failure leaves no operation running into the next test. */
async function forEach<T>(items: readonly T[], work: (item: T) => Promise<unknown>) {
  const results = await Promise.allSettled(items.map(work));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

describe.each(RELEASES)('after an upgrade from release %s, on simulated hosts', (release) => {
  let user: Upgrade;
  let shrunkFile: string;
  let kept;
  const before = { machines: {}, credentials: {}, backup: {}, operations: {} };
  const credentialsOf = async (name: string) => (await user.newCli('credentials', name)).env;
  const planOf = async (file: string) => (await user.newCli('plan', file)).changes;

  beforeAll(async () => {
    user = await startOnRelease(release, 'simulated');
    const { sandbox, oldCli, example } = user;
    async function backUp(name: string) {
      before.credentials[name] = (await oldCli('credentials', name)).env;
      before.backup[name] = (await oldCli('backup', name)).id;
    }
    await createCorpVpcs(sandbox.aws);
    // For Kubernetes 1.36, the release names a cloud controller that was never published.
    const ranch = readFileSync(example('rancher.yaml'), 'utf8');
    writeFileSync(example('rancher.yaml'), ranch.replace('demo: {}', 'demo: { kubernetesVersion: v1.35.6+rke2r1 }'));
    shrunkFile = sandbox.file('shrunk.yaml', SHRUNK);
    const files = [...WITH_SERVERS, MACHINES].map((cluster) => example(cluster.example));
    await forEach([...files, shrunkFile, sandbox.file('deleted.yaml', DELETED)], (file) =>
      oldCli('apply', file, '--yes'),
    );
    await oldCli('apply', example(GUEST.example), '--yes');
    await forEach([...WITH_SERVERS.map(({ name }) => name), 'shrunk', 'deleted'], backUp);
    addNodes(shrunkFile, 'db', -1);
    await Promise.all([oldCli('apply', shrunkFile, '--yes'), oldCli('delete', 'deleted', '--yes')]);

    kept = (await oldCli('volumes')).volumes;
    await forEach(NAMES, async (name) => {
      before.machines[name] = await user.machinesOf(name);
      before.operations[name] = (await oldCli('operations', name)).operations;
    });
    await user.upgrade();
  });
  afterAll(() => user?.sandbox.stop());

  test.each(['newCli', 'oldCli'] as const)('the same files plan and change nothing through the %s', async (cli) => {
    const files = [...CLUSTERS.map(({ example }) => user.example(example)), shrunkFile];
    const changes = await ec2ChangesDuring(user.sandbox, () =>
      forEach(files, async (file) => {
        expect((await user[cli]('plan', file)).changes, file).toEqual([]);
        expect(await user[cli]('apply', file, '--yes'), file).not.toHaveProperty('operation');
      }),
    );
    expect(changes).toEqual([]);
  });

  test.each(['newCli', 'oldCli'] as const)('the %s shows the old nodes, history, tokens and backups', async (cli) => {
    await forEach(NAMES, async (name) => {
      const { state, nodes } = await user[cli]('status', name);
      const instances = Object.fromEntries(nodes.map((node) => [node.name, { instanceId: node.instanceId }]));
      expect([state, Object.keys(instances)]).toEqual(['ready', Object.keys(before.machines[name])]);
      expect(before.machines[name]).toMatchObject(instances);
      expect((await user[cli]('operations', name)).operations).toMatchObject(before.operations[name]);
    });
    await forEach(WITH_SERVERS, async ({ name }) => {
      expect((await user[cli]('credentials', name)).env).toMatchObject(before.credentials[name]);
      expect((await user[cli]('backups', name)).backups.map(({ id }) => id)).toContain(before.backup[name]);
    });
  });

  test.each(['newCli', 'oldCli'] as const)('the %s lists the kept volumes', async (cli) => {
    expect(kept.map(({ name }) => name).sort()).toEqual(['deleted-server-1/state', 'shrunk-db-2/data']);
    expect((await user[cli]('volumes')).volumes).toMatchObject(kept);
  });

  test('the scheduled check finds nothing wrong, nor does a diagnosis, which uses the old tokens', async () => {
    const kubeconfig = async () => (await user.sandbox.api('GET', '/v1/credentials/ranch')).body.kubeconfigs.demo;
    const ofAdmin = await kubeconfig();
    await user.expectHealthy(
      [...NAMES, 'shrunk'],
      [...WITH_SERVERS, GUEST].map(({ name }) => name),
    );
    expect(await kubeconfig()).not.toBe(ofAdmin);
    await forEach([...WITH_SERVERS, GUEST], ({ name }) => user.newCli('diagnose', name));
    for (const name of NAMES) expect(await user.machinesOf(name)).toEqual(before.machines[name]);
  });

  test('the old CLI adds a node beside the old ones, and takes a backup', async () => {
    await forEach(CLUSTERS, async ({ name, example, grow }) => {
      addNodes(user.example(example), grow, 1);
      await user.oldCli('apply', user.example(example), '--yes');
      const machines = await user.machinesOf(name);
      expect(machines).toMatchObject(before.machines[name]);
      expect(Object.keys(machines)).toHaveLength(Object.keys(before.machines[name]).length + 1);
    });
    await forEach(WITH_SERVERS, ({ name }) => user.oldCli('backup', name));
  });

  test('an old node is replaced alone, and keeps its volumes', async () => {
    const replaceIn = async ({ name, replace }: typeof HOST) => {
      const machines = await user.machinesOf(name);
      await user.newCli('replace', name, replace, '--yes', '--allow-replace');
      const instanceId = expect.not.stringMatching(machines[replace].instanceId);
      expect(await user.machinesOf(name)).toEqual({ ...machines, [replace]: { ...machines[replace], instanceId } });
    };
    await forEach([...WITH_SERVERS, MACHINES], replaceIn);
    await replaceIn(GUEST);
  });

  test('the old backups restore, that of the deleted cluster too', async () => {
    const restore = async (name: string, cli = user.newCli) => {
      const operation = await cli('restore', name, '--backup', before.backup[name], '--allow-replace', '--yes');
      expect(operation).toMatchObject({ kind: 'restore', state: 'succeeded' });
      await user.newCli('diagnose', name);
      const tokens = Object.entries(before.credentials[name]).filter(([variable]) => variable.endsWith('_TOKEN'));
      expect(tokens).not.toEqual([]);
      expect(await credentialsOf(name)).toMatchObject(Object.fromEntries(tokens));
    };
    await forEach(WITH_SERVERS, async ({ name, example }) => {
      await restore(name, name === 'store' ? user.oldCli : user.newCli);
      expect(await planOf(user.example(example))).toEqual([]);
    });
    await restore('deleted');
  });

  test('an old backup is exported, and its copy restores the old tokens once nothing else is left', async () => {
    const { sandbox, newCli } = user;
    const [{ key, certificate }, folder] = [keyPair(sandbox.directory, 'copies'), `${sandbox.directory}/copies`];
    const flags = ['--backup', before.backup.deleted, '--export', folder, '--recipient', certificate];
    await ok(sandbox.drover(['backups', 'deleted', ...flags]));
    await newCli('delete', 'deleted', '--yes', '--delete-volumes');
    await newCli('restore', 'deleted', '--from', folder, '--key', key, '--yes');
    await newCli('diagnose', 'deleted');
    expect((await credentialsOf('deleted')).CONSUL_HTTP_TOKEN).toBe(before.credentials.deleted.CONSUL_HTTP_TOKEN);
  });

  test("a volume is restored from an old backup's snapshot", async () => {
    const volumeOf = async () => (await user.newCli('status', 'shrunk')).nodes[0].volumes[0].volumeId;
    const old = await volumeOf();
    const flags = ['--volume', 'shrunk-db-1/data', '--backup', before.backup['shrunk'], '--yes'];
    expect((await user.newCli('restore', 'shrunk', ...flags)).kept).toMatchObject([{ id: old }]);
    expect(await volumeOf()).not.toBe(old);
  });

  test('the old CLI deletes the clusters with their volumes, and no right was missing', async () => {
    const remove = async (name: string) => {
      await user.oldCli('delete', name, '--yes', '--delete-volumes');
      expect(await leftovers(user.sandbox, name)).toEqual([]);
    };
    await remove(GUEST.name);
    await forEach([...NAMES.filter((name) => name !== GUEST.name), 'shrunk', 'deleted'], remove);
    expect(await user.sandbox.denials()).toEqual([]);
  });
});
