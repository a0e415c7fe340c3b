import { expect, test } from 'vitest';
import { deploy } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';
import { SOFTWARE } from '../software/registry.ts';
import { lend } from '../testing/stand-ins.ts';

const FILE = consulCluster();
const NODES = ['shop-client-1', 'shop-server-1', 'shop-server-2', 'shop-server-3'];

/** A cluster on Consul 1.8.7 that was built before there was a revision for the mesh. */
async function olderCluster() {
  const drover = deploy();
  drover.settings.releases.versions.consul = '1.8.7';
  const revised = SOFTWARE.map(({ node }) => ({ node, revisions: node.revisions }));
  for (const { node } of revised) lend(node, { revisions: [] });
  await drover.apply(FILE);
  for (const { node, revisions } of revised) Object.assign(node, { revisions });
  const planned = async (file, flags = '') =>
    (await drover.request(`POST /v1/clusters/shop/plan?${flags}`, { name: 'shop', ...file })).body;
  const restarted = async (file, flags?: string) =>
    (await planned(file, flags)).changes.flatMap(({ action, name }) => (action === 'restart' ? name : [])).sort();
  const hasSentMesh = () => drover.nodes.running().some(({ files }) => JSON.stringify([...files]).includes('grpc'));
  return { ...drover, planned, restarted, hasSentMesh };
}

test('an unchanged file plans nothing, and says what the nodes could gain', async () => {
  const { planned } = await olderCluster();
  expect(await planned(FILE)).toMatchObject({
    changes: [],
    notes: ['`apply --update-nodes` restarts the agents of 4 nodes in place, which gain the service mesh.'],
  });
});

test('a node that is added is set up as the others are', async () => {
  const { apply, restarted, hasSentMesh } = await olderCluster();
  const larger = consulCluster({}, { count: 2 });
  expect(await restarted(larger)).toEqual([]);
  await apply(larger);
  expect(hasSentMesh()).toBe(false);
});

test('updateNodes restarts each node once, on the instance that it has', async () => {
  const { aws, apply, planned, restarted, hasSentMesh } = await olderCluster();
  const launches = aws.inputsOf('RunInstances').length;
  expect(await restarted(FILE, 'updateNodes=true')).toEqual(NODES);
  await apply(FILE, 'updateNodes=true');
  expect([hasSentMesh(), aws.inputsOf('RunInstances').length]).toEqual([true, launches]);
  expect(await planned(FILE, 'updateNodes=true')).toMatchObject({ changes: [], notes: [] });
});

test('an update that was broken off is carried on without the flag', async () => {
  const { startApply, runUntil, abort, restarted } = await olderCluster();
  await startApply(FILE, 'updateNodes=true');
  await runUntil('Drain nodes');
  abort();
  expect(await restarted(FILE)).toEqual(NODES);
});

test('a file that needs the revision brings it without the flag', async () => {
  const { restarted } = await olderCluster();
  expect(await restarted({ ...FILE, consul: { intentions: [{ source: 'web', destination: 'api' }] } })).toEqual(NODES);
});
