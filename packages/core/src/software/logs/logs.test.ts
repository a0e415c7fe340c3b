import { beforeEach, expect, test, vi } from 'vitest';
import * as packages from '../../resources/lookup/packages.ts';
import { deploy, deployWith } from '../../testing/deploy.ts';
import { clusterOf, problemsIn } from '../kit/testing/cluster.ts';
import { logRights } from './log-groups.ts';

const groups = { server: { count: 1, roles: ['consul-server'] }, plain: { count: 1 } };
const UNIT = 'amazon-cloudwatch-agent.service';

beforeEach(() => {
  const pin = { url: 'http://127.0.0.1/package', sha256: '0'.repeat(64) };
  const pinning = vi.spyOn(packages, 'pinPackages').mockImplementation(async (_settings, _packages, version) => ({
    version,
    archives: { amd64: { ...pin, rpm: pin } },
  }));
  return () => pinning.mockRestore();
});

const logGroups = ({ aws }) => [...aws.logs.groups.values()];
const shipping = ({ nodes }) => nodes.running().flatMap(({ name, units }) => (units.has(UNIT) ? name : []));
const nodeChanges = async (drover, file) =>
  (await drover.plan(file)).changes
    .filter(({ kind }) => kind === 'node')
    .map(({ action, name }) => `${action} ${name}`);

test('logs come and go by an update of the nodes that run agents, and leave their log group', async () => {
  const drover = await deployWith({ groups });
  expect(await nodeChanges(drover, { groups, logs: {} })).toEqual(['update shop-server-1']);
  await drover.apply({ groups, logs: {} });
  expect(shipping(drover)).toEqual(['shop-server-1']);

  expect(await nodeChanges(drover, { groups })).toEqual(['update shop-server-1']);
  const { kept } = await drover.apply({ groups });
  expect(drover.nodes.log.join('\n')).toContain('drover-cloudwatch-agent remove');
  expect(kept).toMatchObject([{ kind: 'log group', reason: expect.stringContaining('after 90 days') }]);
  expect(logGroups(drover)).toMatchObject([{ logGroupName: kept[0].id, retentionInDays: 90 }]);
});

test('another retention touches no node', async () => {
  const drover = await deployWith({ groups, logs: {} });
  expect(await nodeChanges(drover, { groups, logs: { keepDays: 7 } })).toEqual([]);
  await drover.apply({ groups, logs: { keepDays: 7 } });
  expect(logGroups(drover)).toMatchObject([{ retentionInDays: 7 }]);
});

test('a new cluster takes over the log group of a deleted one, and deletes it with retain: false', async () => {
  const drover = deploy();
  const logGroupName = `/drover/${drover.settings.stack}/clusters/shop/agents`;
  await drover.aws.call('logs', 'CreateLogGroup', { logGroupName, tags: { 'drover:cluster-id': 'earlier' } });
  await drover.apply({ groups, logs: { retain: false } });
  expect(logGroups(drover).map(({ tags }) => tags['drover:cluster-id'] === 'earlier')).toEqual([false]);
  await drover.succeed('DELETE /v1/clusters/shop');
  expect(logGroups(drover)).toEqual([]);
});

test('a delete keeps the log group, and says so', async () => {
  const drover = await deployWith({ groups, logs: {} });
  const { kept } = await drover.succeed('DELETE /v1/clusters/shop');
  expect(kept).toContainEqual(expect.objectContaining({ kind: 'log group', id: logGroups(drover)[0].logGroupName }));
});

test("a group may write only its own streams, and only Vault's the audit log", () => {
  const file = { groups: { vault: { roles: ['vault-server'] }, server: groups.server }, logs: {} };
  const cluster = { ...clusterOf(file), ownerTags: { 'drover:stack': 'Drover' } };
  const streams = (name: string) =>
    logRights(cluster, cluster.spec.groups[name]).flatMap(({ Resource }) =>
      Resource.map((arn) => arn.split('/shop/')[1]),
    );
  expect(streams('vault')).toEqual(['agents:log-stream:vault/*', 'vault-audit:log-stream:vault/*']);
  expect(streams('server')).toEqual(['agents:log-stream:server/*']);
});

test.each([
  [{ groups, logs: { keepDays: 45 } }, /^logs.keepDays: is not a retention/],
  [{ groups: { plain: {} }, logs: {} }, /^logs: needs a group that runs/],
  [
    { groups: { server: { ...groups.server, instanceProfile: 'mine' } }, logs: {} },
    /instanceProfile: .* as logs needs/,
  ],
])('logs that could not take effect are refused: %#', (file, problem) => {
  expect(problemsIn(file)).toEqual([expect.stringMatching(problem)]);
});
