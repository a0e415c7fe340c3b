import { expect, test } from 'vitest';
import { SOFTWARE } from '../software/registry.ts';
import { allowingCopies, COPY_TO, exportFrom, importInto, openIndex } from '../testing/copied.ts';
import { deploy } from '../testing/deploy.ts';
import { consulCluster, database } from '../testing/files.ts';
import { lend } from '../testing/stand-ins.ts';

const FILE = database({ backup: true }, {}, { backups: { copyTo: COPY_TO, keepDays: 1 } });
const DAY = 86_400_000;

async function copying(file: object = FILE, recipient?: string) {
  const drover = await allowingCopies(recipient);
  await drover.apply(file);
  const copy = async () => (await drover.check(), drover.finish());
  const snapshotCopies = async () => {
    const Filters = [{ Name: 'tag-key', Values: ['drover:copy'] }];
    return (await drover.aws.call('ec2', 'DescribeSnapshots', { Filters })).Snapshots;
  };
  const written = () => [...drover.aws.s3.objects.keys()].filter((key) => key.startsWith('drover-copies/'));
  return { ...drover, copy, snapshotCopies, written };
}

/** Only Consul answers in these tests, so it stands in for software that a KMS key unseals. */
function sealConsul() {
  const consul = SOFTWARE.find(({ name }) => name === 'consul');
  const resources = () => ({ key: { kind: 'cluster-key', groups: ['server'] } });
  lend(consul, {
    aws: { ...consul.aws, resources },
    snapshots: { ...consul.snapshots, needsClusterKey: true },
  });
  return consulCluster({ count: 1 }, { count: 0 }, { backups: { copyTo: COPY_TO } });
}

test('the check copies a whole backup once, with its index last, and a lost reply makes no second snapshot', async () => {
  const { aws, copy, written, snapshotCopies, get } = await copying();
  aws.loseReply('CopySnapshot');
  const operation = await copy();
  expect(operation).toMatchObject({ kind: 'copy', state: 'succeeded' });
  expect(written().map((key) => key.split('/').at(-1))).toEqual(['manifest.cms', 'index.cms']);
  expect(openIndex(aws.s3.objects.get(written()[1])).backup.id).toBe(operation.options.backup);
  expect(await snapshotCopies()).toMatchObject([{ State: 'completed' }]);
  expect((await get('/v1/clusters/shop/backups')).backups).toMatchObject([
    { state: 'whole', snapshots: [{ name: 'shop-db-1/data' }], copied: { to: expect.stringMatching(/^s3:\/\/far\//) } },
  ]);
  expect((await copy()).id).toBe(operation.id);
});

test("a bucket without its owner's tag is refused in the plan", async () => {
  const { aws, plan } = await allowingCopies();
  aws.s3.bucketTags.set('far', [{ Key: 'drover:allow', Value: 'shopping' }]);
  expect((await plan(FILE)).problems).toMatchObject([{ path: ['backups', 'copyTo', 'bucket'] }]);
});

test('a copy fails once the tag is gone, writes nothing, and is tried again after 15 minutes', async () => {
  const { aws, clock, copy, written } = await copying();
  const tags = aws.s3.bucketTags.get('far');
  aws.s3.bucketTags.set('far', []);
  const failed = await copy();
  expect([failed.failure.code, written()]).toEqual(['COPY_FAILED', []]);
  aws.s3.bucketTags.set('far', tags);
  expect((await copy()).id).toBe(failed.id);
  clock.advance(15 * 60_000);
  expect(await copy()).toMatchObject({ kind: 'copy', state: 'succeeded' });
});

test('a recipient that is no certificate fails the copy, and is not repeated in the failure', async () => {
  const { failure } = await (await copying(FILE, 'hunter2')).copy();
  expect(failure.message).toBe('No copy can be sealed to what the parameter /copies holds.');
});

test('a copy of a snapshot that is past keepDays goes once there is a newer one', async () => {
  const { clock, copy, succeed, snapshotCopies } = await copying();
  await copy();
  const [old] = await snapshotCopies();
  clock.advance(2 * DAY);
  await succeed('POST /v1/clusters/shop/backups');
  await copy();
  const left = await snapshotCopies();
  expect([left.length, left[0].SnapshotId === old.SnapshotId]).toEqual([1, false]);
});

test("a copy brings a volume back from its snapshot's copy, which a forged index does not get", async () => {
  const drover = await copying();
  await drover.copy();
  const [{ SnapshotId }] = await drover.snapshotCopies();
  const copy = await exportFrom(drover);
  await drover.succeed('DELETE /v1/clusters/shop?deleteVolumes=true');
  const forged = { ...copy.index, secrets: { ...copy.index.secrets, seed: Buffer.alloc(32).toString('base64') } };
  const { changes } = (await drover.request('POST /v1/clusters/shop/restore/plan?copy=true', forged)).body;
  expect(changes).toContainEqual(expect.objectContaining({ name: 'shop-db-1/data', needs: ['delete-volumes'] }));

  await importInto(drover, copy);
  await drover.succeed('POST /v1/clusters/shop/restore?copy=true', copy.index);
  const [{ volumeId }] = (await drover.status()).nodes[0].volumes;
  expect(drover.aws.store.get(volumeId).SnapshotId).toBe(SnapshotId);
});

test('another stack uses the replica of the key, but not for an index with other secrets', async () => {
  const first = await copying(sealConsul());
  expect((await first.copy()).messages.at(-1)).toMatch(/restores Vault only in the account \d+, in us-west-2/);
  const copy = await exportFrom(first);
  const index = { ...copy.index, file: { ...copy.index.file, backups: {} } };
  const second = deploy();
  const refusal = async (body) => (await second.request('PUT /v1/clusters/shop/import', body)).body.title;
  expect(await refusal(index)).toMatch(/unseal key .* is not in/);
  const key = second.aws.kms.addKey(first.aws.kms.replicas[0]);
  const seed = Buffer.alloc(32).toString('base64');
  expect(await refusal({ ...index, secrets: { ...index.secrets, seed } })).toMatch(/belongs to another cluster/);
  expect(second.aws.mutations()).toEqual([]);

  await importInto(second, { ...copy, index });
  await second.succeed('POST /v1/clusters/shop/restore?copy=true', index);
  expect(JSON.parse(key.Policy).Statement.map(({ Sid }) => Sid)).toEqual([
    'Administration',
    expect.stringMatching(/^Nodes./),
  ]);
  await second.succeed('DELETE /v1/clusters/shop?deleteVolumes=true');
  expect([second.aws.kms.usable(), second.aws.kms.aliases.size]).toEqual([[key.KeyId], 0]);
});

test('a copy says that a single-Region key, as release 0.1 made them, cannot restore Vault elsewhere', async () => {
  const drover = await copying(sealConsul());
  for (const key of drover.aws.kms.keys.values()) key.MultiRegion = false;
  const { state, messages } = await drover.copy();
  const note = expect.stringMatching(/cannot restore Vault if .* is lost: .* is not a multi-Region key/);
  expect([state, messages.at(-1), (await exportFrom(drover)).notes]).toEqual(['succeeded', note, [note]]);
});
