import { expect, test } from 'vitest';
import { problemsIn } from '../../software/kit/testing/cluster.ts';
import { deployWith } from '../../testing/deploy.ts';

const groups = {
  server: { count: 1, roles: ['consul-server'], volumes: { state: { size: 1, mount: '/state' } } },
  client: { count: 1, roles: ['consul-client'] },
  monitor: { count: 1 },
  other: { count: 1 },
};
const scraped = (metrics: object = { groups: ['monitor'] }) => ({ groups, metrics });

const fileOn = ({ nodes }, node: string, name: string) =>
  nodes
    .running()
    .find((one) => one.name === `shop-${node}`)
    .files.get(`/etc/drover/metrics/${name}`);
const targetsOn = (drover, node: string) =>
  JSON.parse(fileOn(drover, node, 'consul.json')).map(({ labels }) => labels.instance);
const isValid = ({ consul }, token: string) => [...consul.tokens.values()].some(({ SecretID }) => SecretID === token);
const nodeChanges = async (drover, file) =>
  (await drover.plan(file)).changes
    .filter(({ kind }) => kind === 'node')
    .map(({ action, name }) => `${action} ${name}`);

test('adding metrics restarts the agents, and gives the named group alone a token and the targets', async () => {
  const drover = await deployWith({ groups });
  expect(await nodeChanges(drover, scraped())).toEqual([
    'restart shop-server-1',
    'restart shop-client-1',
    'update shop-monitor-1',
  ]);
  await drover.apply(scraped(), 'allowDowntime=true');
  expect(targetsOn(drover, 'monitor-1').sort()).toEqual(['shop-client-1', 'shop-server-1']);
  expect(isValid(drover, fileOn(drover, 'monitor-1', 'consul.token'))).toBe(true);
  expect(['other-1', 'client-1'].map((node) => fileOn(drover, node, 'consul.token'))).toEqual([undefined, undefined]);
});

test('the targets follow the nodes that come and go', async () => {
  const drover = await deployWith(scraped());
  for (const count of [3, 0]) {
    await drover.apply(
      { ...scraped(), groups: { ...groups, client: { ...groups.client, count } } },
      'allowRemove=true',
    );
    expect(targetsOn(drover, 'monitor-1')).toHaveLength(1 + count);
  }
});

test('a group that is dropped loses its files and its token, and no agent restarts', async () => {
  const drover = await deployWith(scraped());
  const token = fileOn(drover, 'monitor-1', 'consul.token');
  const next = scraped({ groups: ['other'], cidrs: ['10.9.0.0/24'] });
  expect(await nodeChanges(drover, next)).toEqual(['update shop-monitor-1', 'update shop-other-1']);
  await drover.apply(next);
  expect([fileOn(drover, 'monitor-1', 'consul.token'), isValid(drover, token)]).toEqual([undefined, false]);
  expect(isValid(drover, fileOn(drover, 'other-1', 'consul.token'))).toBe(true);
});

test("a rotation replaces the scrapers' tokens, on plain machines and in the API", async () => {
  const drover = await deployWith(scraped());
  const tokens = async () => [
    fileOn(drover, 'monitor-1', 'consul.token'),
    (await drover.get('/v1/metrics-credentials/shop')).env.CONSUL_HTTP_TOKEN,
  ];
  const before = await tokens();
  await drover.succeed('POST /v1/clusters/shop/rotate?allowDowntime=true');
  expect([...before, ...(await tokens())].map((token) => isValid(drover, token))).toEqual([false, false, true, true]);
});

test('a cluster without metrics has no credentials for a scraper', async () => {
  const drover = await deployWith({ groups });
  expect(await drover.request('GET /v1/metrics-credentials/shop')).toMatchObject({
    status: 422,
    body: { code: 'NO_METRICS' },
  });
});

test.each([
  [scraped({}), 'metrics: names nobody who may scrape'],
  [scraped({ groups: ['monitors'] }), 'metrics.groups.0: "monitors" is not a group of this cluster'],
  [{ ...scraped(), groups: { monitor: {} } }, 'metrics: needs a group that runs Consul, Nomad or Vault'],
])('metrics that could not take effect are refused: %#', (file, problem) => {
  expect(problemsIn(file)).toEqual([problem]);
});
