import { expect, test, vi } from 'vitest';
import { DroverError, TransientError } from '../errors.ts';
import * as releases from '../resources/lookup/releases.ts';
import { deploy, deployWith } from '../testing/deploy.ts';

const file = (app = {}, more = {}) => ({ name: 'shop', groups: { app: { count: 2, ...app } }, ...more });

async function planner(applied?) {
  const { request } = applied ? await deployWith(applied) : deploy();
  return async (wanted) => (await request('POST /v1/clusters/shop/plan', wanted)).body;
}

const lines = ({ resources }) =>
  resources.map((one) => `${one.widensAccess ? '!' : ''}${one.action} ${one.kind} ${one.name}: ${one.detail}`);

test('each change has the fields that cause it, and the cluster has them all', async () => {
  const plan = await planner(file());
  const { changes } = await plan(file({ count: 3, instanceType: 'm5.large' }, { backups: { every: '6h' } }));
  const count = { path: 'groups.app.count', before: 2, after: 3 };
  const type = { path: 'groups.app.instanceType', before: ['t3.medium'], after: ['m5.large'] };
  expect(changes.map(({ name, fields }) => [name, fields])).toEqual([
    ['shop', [{ path: 'backups.every', before: '1d', after: '6h' }, count, type]],
    ['shop-app-1', [type]],
    ['shop-app-2', [type]],
    ['shop-app-3', [count]],
  ]);
  expect(await plan(file())).toMatchObject({ changes: [], resources: [] });
});

test('opening a port is marked, and narrowing one is not', async () => {
  const open = (ports, cidr) => file({ ingress: [{ ports, cidrs: [cidr] }] });
  const plan = await planner(open('80-90', '10.0.0.0/8'));
  const closed = 'remove security group rule groups/app: tcp 80-90 from 10.0.0.0/8';
  expect(lines(await plan(open('0-65535', '0.0.0.0/0')))).toEqual([
    '!create security group rule groups/app: tcp 0-65535 from 0.0.0.0/0',
    closed,
  ]);
  expect(lines(await plan(open(80, '10.1.0.0/16')))).toEqual([
    'create security group rule groups/app: tcp 80 from 10.1.0.0/16',
    closed,
  ]);
  expect(lines(await plan(open(80, '11.0.0.0/16')))[0]).toMatch(/^!/);
});

test('a further right or a dropped denial is marked, and a narrower right is not', async () => {
  const deny = { Effect: 'Deny', Action: 's3:DeleteBucket', Resource: '*' };
  const may = (Action, ...more) => file({ iam: { statements: [{ Action, Resource: '*' }, ...more] } });
  const plan = await planner(may('s3:*', deny));
  const marked = async (wanted) => lines(await plan(wanted)).filter((line) => line.startsWith('!'));
  expect(await marked(may('s3:GetObject', deny))).toEqual([]);
  expect(await marked(may('*', deny))).toEqual(['!create role policy groups/app: Allow * on *']);
  expect(await marked(may('s3:*'))).toEqual(['!remove role policy groups/app: Deny s3:DeleteBucket on *']);
  expect(await marked(file())).toEqual([]);
});

test('an intention that allows is marked, and so is the end of one that denies', async () => {
  const mesh = (...intentions) => file({ count: 1, roles: ['consul-server'] }, { consul: { intentions } });
  const deny = { source: 'crawler', destination: 'search', action: 'deny' };
  const cart = { source: 'cart', destination: 'stock' };
  const { nodes, apply, plan } = deploy();
  nodes.on(/GET \/v1\/connect\/intentions/, { status: 200, output: '[]' });
  await apply(mesh(deny, cart));
  const marked = async (wanted) => lines(await plan(wanted)).filter((line) => line.startsWith('!'));
  expect(await marked(mesh(cart, { source: '*', destination: '*' }))).toEqual([
    '!create intention *: allow calls from *',
    '!remove intention search: deny calls from crawler',
  ]);
  expect(await marked(mesh(deny, { ...cart, action: 'deny' }))).toEqual([]);
});

test("a new cluster's keys, roles, balancers and addresses are listed", async () => {
  const plan = await planner();
  const groups = { server: { roles: ['vault-server'] }, edge: { elasticIp: true, publicIp: true } };
  const network = { create: { cidr: '10.1.0.0/16', zones: 2 }, allowedInboundCidrs: ['0.0.0.0/0'] };
  const listed = lines(await plan({ name: 'shop', network, loadBalancer: 'public', groups })).join('\n');
  expect(listed).toMatch(/^create KMS key /m);
  expect(listed).toMatch(/^create role groups\/server/m);
  expect(listed).toMatch(/^!create load balancer .*public.*8200/m);
  expect(listed).toContain('!create public address shop-edge-1: an Elastic IP');
  expect(listed).toMatch(/^create public address nat-2/m);
  expect(listed).toMatch(/^create security group rule groups\/server: tcp 8201 from/m);
});

test('a release that does not exist is refused, and a mirror that is down is noted', async () => {
  const plan = await planner();
  const wanted = file({ count: 3, roles: ['consul-server'] }, { consul: { version: '1.99.0' } });
  const missing = { code: 'RELEASE_NOT_FOUND', message: 'There is no consul 1.99.0.', hint: 'Name another.' };
  vi.mocked(releases.pinRelease).mockRejectedValueOnce(new DroverError(missing));
  expect((await plan(wanted)).problems).toMatchObject([{ path: ['consul', 'version'], message: missing.message }]);
  vi.mocked(releases.pinRelease).mockRejectedValueOnce(new TransientError('the mirror answered 503'));
  expect((await plan(wanted)).notes).toContain('Whether consul 1.99.0 exists is unknown: the mirror answered 503.');
});
