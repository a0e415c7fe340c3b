import { expect, test } from 'vitest';
import { backedUp } from '../testing/backed-up.ts';
import { deploy, deployWith } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';

const agentsWithTokens = ({ tokens }) =>
  [...tokens.values()].flatMap(({ NodeIdentities = [] }) => NodeIdentities.map(({ NodeName }) => NodeName));

test('each node has a token of its own, which goes when the node does', async () => {
  const { consul, apply } = await deployWith(consulCluster({ count: 1 }));
  expect(agentsWithTokens(consul).sort()).toEqual(['shop-client-1', 'shop-server-1']);
  await apply(consulCluster({ count: 1 }, { count: 0 }), 'allowRemove=true');
  expect(agentsWithTokens(consul)).toEqual(['shop-server-1']);
});

test('a bootstrap that the software refuses fails the apply before any client starts', async () => {
  const { nodes, tryApply } = deploy();
  nodes.on(/PUT \/v1\/acl\/policy/, { status: 403, output: 'Permission denied' });
  const { failure } = await tryApply(consulCluster({ count: 1 }));
  expect(failure).toMatchObject({ step: 'Bootstrap', message: expect.stringContaining('Permission denied') });
  expect(nodes.named('shop-client-1').units).not.toContain('consul.service');
});

test('an apply overwrites no server that a broken-off restore has left running', async () => {
  const file = consulCluster({ count: 1 });
  const { aws, consul, attempt, succeed, tryApply } = await backedUp(file);
  const restore = 'POST /v1/clusters/shop/restore?allowReplace=true';
  const allow = aws.refuse('TerminateInstances', 'UnauthorizedOperation');
  expect((await attempt(restore)).failure.step).toBe('Set servers aside');
  allow();
  const { failure } = await tryApply(consulCluster({ count: 1 }, { count: 2 }));
  expect([failure.code, consul.state]).toEqual(['RESTORE_UNFINISHED', 'damaged']);
  await succeed(`${restore}&allowRemove=true`);
  expect(consul.state).toBe('good');
});
