import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { deployWith } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';

const ROTATE = 'POST /v1/clusters/shop/rotate?allowDowntime=true';

function secretsOn({ files }) {
  const { encrypt, acl } = JSON.parse(files.get('/etc/consul.d/drover.json'));
  return { encrypt, token: acl.tokens.agent };
}

test("a rotation replaces the gossip key and each node's token, and revokes the old ones", async () => {
  const { consul, nodes, succeed } = await deployWith(consulCluster({ count: 1 }));
  const before = secretsOn(nodes.named('shop-client-1'));
  await succeed(ROTATE);
  const after = secretsOn(nodes.named('shop-client-1'));
  const valid = [...consul.tokens.values()].map(({ SecretID }) => SecretID);
  expect([...consul.gossipKeys]).toEqual([after.encrypt]);
  expect(after.encrypt).not.toBe(before.encrypt);
  expect([before, after].map(({ token }) => valid.includes(token))).toEqual([false, true]);
});

const adminsIn = (consul) =>
  [...consul.tokens.values()].flatMap(({ SecretID, Policies }) =>
    Policies[0].Name === 'global-management' ? SecretID : [],
  );
const ownTokenOn = ({ files }) => JSON.parse(files.get('/etc/consul.d/drover.json')).acl.tokens.initial_management;
const tlsOn = ({ files }) => ['ca', 'agent'].map((name) => files.get(`/etc/consul.d/tls/${name}.pem`));

test("the operators never get Drover's token, and a rotation leaves no earlier management token", async () => {
  const { consul, nodes, succeed, get } = await deployWith(consulCluster({ count: 1 }));
  const tokens = async () => [
    ownTokenOn(nodes.named('shop-server-1')),
    (await get('/v1/credentials/shop')).env.CONSUL_HTTP_TOKEN,
  ];
  const before = await tokens();
  expect(adminsIn(consul)).toEqual(before);
  const [{ Policies }] = consul.tokens.values();
  consul.tokens.set('spare', { AccessorID: 'spare', SecretID: 'made by a leaver', Policies });
  await succeed(ROTATE);
  const after = await tokens();
  expect(adminsIn(consul)).toEqual(after);
  expect(new Set([...before, ...after]).size).toBe(4);
});

test('a new CA signs the certificates of a cluster and its guest, and the old one is trusted no more', async () => {
  const { aws, nodes, apply, succeed, get, status } = await deployWith(consulCluster({ count: 1 }, { count: 0 }));
  await apply({
    name: 'web',
    consul: { join: { cluster: 'shop' } },
    groups: { app: { count: 1, roles: ['consul-client'] } },
  });
  const [old] = tlsOn(nodes.named('web-app-1'));
  const sizes = [];
  aws.intercept('PutParameter', ({ Value }, proceed) => (sizes.push(Value.length), proceed()));
  await succeed(`${ROTATE}&ca=true`);
  await succeed(`${ROTATE}&ca=true`);
  const ca = (await get('/v1/credentials/shop')).files.CONSUL_CACERT.content;
  expect(ca).not.toContain(old);
  for (const name of ['shop-server-1', 'web-app-1']) {
    const [trusted, certificate] = tlsOn(nodes.named(name));
    expect([trusted, new X509Certificate(certificate).verify(new X509Certificate(ca).publicKey)]).toEqual([ca, true]);
  }
  expect([(await status()).state, (await status('web')).state]).toEqual(['ready', 'ready']);
  // The longest name adds about 300 characters, and a standard parameter holds 4,096.
  expect(Math.max(...sizes)).toBeLessThan(3790);
});

test('the old CA stays trusted while a node cannot be given a new certificate, and the next rotation finishes', async () => {
  const { aws, nodes, start, runUntil, finish, succeed } = await deployWith(consulCluster({ count: 1 }));
  const client = nodes.named('shop-client-1');
  const [old] = tlsOn(client);
  await start(`${ROTATE}&ca=true`);
  await runUntil('Reissue certificates');
  aws.ssm.offline.add(client.instanceId);
  expect((await finish()).failure).toMatchObject({ code: 'NODE_NOT_REISSUED', node: 'shop-client-1' });
  expect(tlsOn(nodes.named('shop-server-1'))[0]).toContain(old);
  aws.ssm.offline.clear();
  await succeed(ROTATE);
  expect(tlsOn(client)[0]).not.toContain(old);
});

test('a restore has each guest make its tokens anew, and names one that cannot', async () => {
  const { consul, apply, start, finish, get, nodes, succeed } = await deployWith(
    consulCluster({ count: 1 }, { count: 0 }),
  );
  await apply({
    name: 'web',
    consul: { join: { cluster: 'shop' } },
    groups: { app: { count: 1, roles: ['consul-client'] } },
  });
  const restore = 'POST /v1/clusters/shop/restore?allowReplace=true&allowDowntime=true&deleteVolumes=true';
  const { token } = secretsOn(nodes.named('web-app-1'));
  const held = () => [...consul.tokens.values()].find(({ SecretID }) => SecretID === token);
  consul.tokens.delete(held().AccessorID);
  await succeed(restore);
  expect(held()).toBeDefined();

  consul.tokens.delete(held().AccessorID);
  nodes.on(/PUT \/v1\/acl\/token$/, ({ body }) => (body.includes(token) ? { status: 400, output: 'no' } : undefined));
  const { id } = await start(restore);
  await finish();
  const { state, events } = await get(`/v1/clusters/shop/operations/${id}`);
  expect([state, JSON.stringify(events)]).toEqual(['succeeded', expect.stringContaining('drover rotate web')]);
});

test('a new CA needs consent if it would cut off an agent that the stack does not manage', async () => {
  const { nodes, attempt, succeed, status } = await deployWith(consulCluster());
  const members = [
    { Name: 'shop-server-1', Status: 1 },
    { Name: 'by-hand', Status: 1 },
    { Name: 'long-gone', Status: 3 },
  ];
  nodes.on(/GET \/v1\/agent\/members$/, { status: 200, output: JSON.stringify(members) });
  expect((await attempt('POST /v1/clusters/shop/rotate?ca=true')).failure).toMatchObject({
    code: 'CONSENT_NEEDED',
    message: expect.stringContaining('cut off by-hand, which'),
  });
  expect((await status()).state).toBe('ready');
  await succeed(`${ROTATE}&ca=true`);
});

test('an apply finishes a rotation that was broken off', async () => {
  const file = consulCluster({ count: 1 });
  const { consul, nodes, attempt, apply } = await deployWith(file);
  const mend = nodes.on(/PUT \/v1\/operator\/keyring/, { status: 403, output: 'Permission denied' });
  expect((await attempt(ROTATE)).failure.step).toBe('Rotate keys');
  mend();
  await apply(file, 'allowDowntime=true');
  expect([...consul.gossipKeys]).toEqual([secretsOn(nodes.named('shop-client-1')).encrypt]);
});
