import { expect, test } from 'vitest';
import { backedUp } from '../testing/backed-up.ts';
import { exportFrom, importInto } from '../testing/copied.ts';
import { deploy } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';

const FILE = consulCluster({ count: 1 }, { count: 0 });
const RESTORE = 'POST /v1/clusters/shop/restore?copy=true';

async function twoStacks() {
  const first = await backedUp(FILE);
  return { first, copy: await exportFrom(first), second: deploy() };
}

test("another stack restores an export, with the first cluster's state and credentials under an id of its own", async () => {
  const { first, copy, second } = await twoStacks();
  // The scripted Consul's snapshots hold no tokens.
  second.consul.tokens = first.consul.tokens;
  await second.request('POST /v1/clusters/shop/restore/plan?copy=true', copy.index);
  expect(second.aws.mutations()).toEqual([]);
  await importInto(second, copy);
  await second.succeed(RESTORE, copy.index);
  expect(second.consul.state).toBe('good');
  const [before, after] = await Promise.all([first, second].map(({ get }) => get('/v1/credentials/shop')));
  expect([after.env.CONSUL_HTTP_TOKEN, after.files]).toEqual([before.env.CONSUL_HTTP_TOKEN, before.files]);
  expect(JSON.stringify(second.aws.inputsOf('RunInstances'))).not.toContain(copy.index.backup.clusterId);
  expect((await second.plan(FILE)).changes).toEqual([]);
  expect((await second.request(RESTORE, copy.index)).body.code).toBe('CLUSTER_EXISTS');
});

test('a name in use, another name, a newer format and a bad file are refused before anything is stored', async () => {
  const { first, copy, second } = await twoStacks();
  const { index } = copy;
  first.aws.log.length = 0;
  const replies = [
    await first.request('PUT /v1/clusters/shop/import', index),
    await second.request('PUT /v1/clusters/bank/import', index),
    await second.request('PUT /v1/prefixes/bank/clusters/shop/import', index),
    await second.request('PUT /v1/clusters/shop/import', { ...index, format: 2 }),
    await second.request('PUT /v1/clusters/shop/import', {
      ...index,
      file: { ...index.file, network: { vpc: 'gone' } },
    }),
    await second.request(RESTORE, index),
  ];
  expect(replies.map(({ status }) => status)).toEqual([409, 400, 403, 400, 422, 404]);
  expect([...first.aws.mutations(), ...second.aws.mutations()]).toEqual([]);
});

test('a file that arrives damaged launches nothing, and the same restore works once it has been sent again', async () => {
  const { copy, second } = await twoStacks();
  await importInto(second, { ...copy, files: new Map([...copy.files, ['consul', Buffer.from('cut')]]) });
  expect((await second.attempt(RESTORE, copy.index)).failure.code).toBe('BACKUP_DAMAGED');
  expect(second.aws.inputsOf('RunInstances')).toEqual([]);
  await importInto(second, copy);
  await second.succeed(RESTORE, copy.index);
  expect(second.consul.state).toBe('good');
});

test("the check leaves an old backup's import for a day, and then removes its files and secrets", async () => {
  const { copy, second } = await twoStacks();
  const { aws, clock, check } = second;
  const stored = () => [...aws.s3.objects.keys()].filter((key) => key.startsWith('backups/')).length;
  clock.advance(30 * 86_400_000);
  await importInto(second, copy);
  await check();
  expect(stored()).toBe(2);
  clock.advance(86_400_000);
  await check();
  expect([stored(), aws.inputsOf('DeleteParameter').at(-1).Name]).toEqual([0, expect.stringMatching(/\/root$/)]);
});

test.each([[{}], [{ recipient: 'text' }]])('an export to %j is refused', async (body) => {
  expect((await deploy().request('POST /v1/credentials/shop/export', body)).body.code).toBe('BAD_REQUEST');
});
