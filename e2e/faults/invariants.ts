import { tagValue } from '@drover/core';
import { liveInstances } from '@drover/sandbox/gateway/ec2/model';
import assert from 'node:assert/strict';
import { judgeTargets } from './exposed.ts';
import type { Drover } from './rig/drover.ts';

export const NAME = 'shop';
/** The cluster that it joins, in some kinds. */
export const HOST = 'core';
const path = { name: NAME };

function sameItems(actual: string[], expected: string[], what: string) {
  const extra = actual.filter((item, index) => !expected.includes(item) || actual.indexOf(item) < index);
  const missing = expected.filter((item) => !actual.includes(item));
  assert.ok(extra.length + missing.length === 0, `${what}: extra [${extra}], missing [${missing}]`);
}

const keptIds = async ({ request }: Drover): Promise<string[]> =>
  (await request('GET /v1/volumes')).body.volumes.map(({ volumeId }) => volumeId);

const ownParts = ({ network }: Drover): string[] =>
  [...network.store.all.values()]
    .filter(({ Tags, State }) => tagValue(Tags, 'drover:cluster') && State !== 'deleted')
    .map(({ type, Tags, id }) => `${tagValue(Tags, 'drover:cluster')} ${type}:${tagValue(Tags, 'drover:part') ?? id}`);

const volumesIn = ({ ec2 }: Drover) => [...ec2.volumes.values()].filter(({ state }) => state !== 'deleting');

/** Each snapshot and file belongs to a backup on record, and no backup has two snapshots of one volume. */
function noStrayBackupParts({ ec2, table, bucket }: Drover) {
  const ids = table.keys().flatMap((key) => /^backups [^#]+#(.*)/.exec(key)?.[1] ?? []);
  const parts = [
    ...[...ec2.snapshots.values()]
      .filter(({ dataOf }) => !dataOf)
      .map(({ tags, volumeId }) => `${tags.find(({ key }) => key === 'drover:backup')?.value}/${volumeId}`),
    ...[...bucket.objects.keys()].flatMap((key) => /^backups\/[^/]+\/(.*)/.exec(key)?.[1] ?? []),
  ];
  sameItems(
    parts,
    [...new Set(parts.filter((part) => ids.includes(part.split('/')[0])))],
    'No orphan or twin snapshot',
  );
}

/** Remembers the volumes of one cluster through its life, and judges the account after each operation. */
export function createJudge(drover: Drover) {
  const { ec2, disks, table, request } = drover;
  /** By node and name. */
  const known = new Map<string, { volumeId: string; retain: boolean }>();
  /** The volumes that a restore must take from their nodes, and keep. */
  const swapped = new Map<string, string>();

  /** What holds however an operation has ended. */
  function always() {
    assert.ok(drover.errors.length === 0, `A fault in Drover: ${drover.errors[0]}`);
    for (const [id, count] of disks.formats) assert.ok(count === 1, `${id} was formatted ${count} times`);
    sameItems([...disks.offeredForFormatting], [], 'Volumes in use that a node was told to format');
    for (const [name, { volumeId, retain }] of known)
      assert.ok(!retain || ec2.volumes.has(volumeId), `The retained volume ${name} was deleted`);
    for (const [id, name] of swapped) assert.ok(ec2.volumes.has(id), `The earlier volume of ${name} was deleted`);
  }

  async function ready(file) {
    always();
    assert.ok(!table.read('clusters', NAME).lock, 'The lock is held');
    const { state, nodes, volumes } = (await request('GET /v1/clusters/{name}', { path })).body;
    assert.ok(state === 'ready', `The cluster is ${state}`);
    const wanted = Object.entries(file.groups).flatMap(([group, { count, autoscale }]) =>
      autoscale
        ? nodes.filter((node) => node.group === group).map(({ name }) => name)
        : Array.from({ length: count }, (_, index) => `${NAME}-${group}-${index + 1}`),
    );
    sameItems(
      liveInstances(ec2)
        .filter(({ tags }) => !tags.some(({ value }) => value === HOST))
        .map(({ id, tags }) => `${tags.find(({ key }) => key === 'drover:node')?.value}:${id}`),
      wanted.map((name) => `${name}:${nodes.find((node) => node.name === name)?.instanceId}`),
      'One instance for each node',
    );
    const used = nodes.flatMap((node) => node.volumes.map((volume) => ({ ...volume, node })));
    for (const { node, name, volumeId, retain, mount } of used) {
      const label = `${node.name}/${name}`;
      assert.ok((known.get(label)?.volumeId ?? volumeId) === volumeId, `${label} has become another volume`);
      assert.ok(!swapped.has(volumeId), `${label} is still the volume from before the restore`);
      const { attachment, snapshotId } = ec2.volumes.get(volumeId) ?? {};
      const hasFilesystem = snapshotId ? !disks.formats.has(volumeId) : disks.formats.has(volumeId);
      assert.ok(!mount || (attachment?.instance.id === node.instanceId && hasFilesystem), `${label} is not mounted`);
      known.set(label, { volumeId, retain });
      disks.inUse.add(volumeId);
    }
    sameItems(
      volumesIn(drover).flatMap(({ id, root, attachment }) => (root && attachment ? [] : id)),
      [...[...used, ...volumes].map(({ volumeId }) => volumeId), ...(await keptIds(drover))],
      'No orphan volume',
    );
    const csi = volumes.map(({ name }) => name).filter((name) => !name.endsWith('-before-restore'));
    sameItems(csi, Object.keys(file.nomad?.csi?.ebs.volumes ?? {}), 'One EBS volume for each CSI volume');
    noStrayBackupParts(drover);
    sameItems(ownParts(drover), [...new Set(ownParts(drover))], 'No twin in the network');
    assert.ok(ec2.zones.size <= 1, 'A zone has a twin');
    judgeTargets(drover);
    sameItems(drover.keys.usable(), [...drover.keys.aliases.values()], 'No twin key');
    const { changes } = (await request('POST /v1/clusters/{name}/plan', { path, body: file })).body;
    assert.ok(changes?.length === 0, `A plan still has changes: ${JSON.stringify(changes)}`);
  }

  async function gone() {
    always();
    const idsOf = (things) => things.map(({ id }) => id);
    sameItems(idsOf(liveInstances(ec2)), [], 'No orphan instance');
    sameItems(idsOf(volumesIn(drover)), await keptIds(drover), 'No orphan volume');
    for (const [name, { volumeId, retain }] of known)
      assert.ok(retain || !idsOf(volumesIn(drover)).includes(volumeId), `${name} was kept, against the file`);
    noStrayBackupParts(drover);
    sameItems(ownParts(drover), [], 'No orphan in the network');
    const zones = [...ec2.zones].flatMap(([id, { vpcIds, records }]) => (vpcIds.length + records.length > 0 ? id : []));
    sameItems(zones, [], 'No orphan zone or record');
    judgeTargets(drover);
    sameItems(
      [...drover.parameters.values.keys()].filter((name) => name.startsWith('/drover/')),
      [],
      'No orphan secret',
    );
    sameItems([...drover.keys.usable(), ...drover.keys.aliases.keys()], [], 'No orphan key');
    const records = table.keys().filter((key) => /^(clusters |backups |inventory#|software#)/.test(key));
    const objects = [...drover.bucket.objects.keys()].filter((key) => key.startsWith('clusters/'));
    sameItems([...records, ...objects], [], 'No orphan record');
  }

  function expectSwap(labels: RegExp) {
    for (const [label, { volumeId }] of known) {
      if (labels.test(label) && known.delete(label)) swapped.set(volumeId, label);
    }
  }

  /** These volumes may go. */
  function forgetVolumes(labels = /./) {
    for (const label of known.keys()) if (labels.test(label)) known.delete(label);
    for (const [id, label] of swapped) if (labels.test(label)) swapped.delete(id);
  }

  /** The backup has each of these, and has failed in nothing. */
  function whole({ id, failed, software, snapshots }, expected: readonly string[]) {
    const good = snapshots.filter(({ state }) => state === 'completed').map(({ name }) => name);
    sameItems([...software, ...good, ...failed.map(({ name }) => `failed ${name}`)], expected, `The backup ${id}`);
  }

  return {
    always,
    ready,
    gone,
    whole,
    expectSwap,
    forgetVolumes,
  };
}

export type Judge = ReturnType<typeof createJudge>;
