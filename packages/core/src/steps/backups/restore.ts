import { DroverError } from '../../errors.ts';
import { holdsState, softwareWithState } from '../../software/backed-up.ts';
import type { Software } from '../../software/kit/software.ts';
import { softwareOn } from '../../software/registry.ts';
import { fileName, findBackup, MANIFEST, type BackupRecord } from '../../state/backups/catalog.ts';
import { openManifest, type Manifest } from '../../state/backups/manifest.ts';
import { KEY } from '../../state/keys.ts';
import { updateCluster } from '../../state/update-cluster.ts';
import { revokeRestoredTokens } from '../access/restored.ts';
import { linkTo, type Link, type NodeContext } from '../nodes/context.ts';
import { roundTrip } from '../nodes/round-trip.ts';
import { sessionFor } from '../nodes/session.ts';
import { deliveryPath, restoreParts, storedSnapshot } from './stored-snapshot.ts';

const damaged = ({ owner }: Link, id: string, fault: string): DroverError =>
  new DroverError({
    code: 'BACKUP_DAMAGED',
    message: `The backup ${id} cannot be restored: ${fault}.`,
    hint: `Choose another with --backup. \`drover backups ${owner.cluster}\` lists them.`,
  });

export async function openBackup(link: Link, id: string): Promise<{ backup: BackupRecord; manifest: Manifest }> {
  const { backupFiles, progress } = link;
  const backup = await findBackup(link.store, link.owner.cluster, id);
  if (!backup?.complete) throw damaged(link, id, 'it has been removed');
  for (const name of [MANIFEST, ...backup.software]) {
    await progress.once(`verify ${name}`, async () => {
      const found = await backupFiles.measure(fileName(backup, name));
      if (!found) throw damaged(link, id, `its file "${name}" is missing`);
      if (found.sha256 !== backup.files?.[name]?.sha256) throw damaged(link, id, `its file "${name}" has changed`);
    });
  }
  const sealed = await backupFiles.get(fileName(backup, MANIFEST));
  try {
    return { backup, manifest: openManifest(sealed, link.root) };
  } catch {
    throw damaged(link, id, "the cluster's key does not open it");
  }
}

/** A restore overwrites what the servers hold, which is safe only once it has given them blank disks. */
function requireBlankServers({ data, spec, inventory, owner }: Link): void {
  const used = data.members.find((node) => {
    const state = inventory.volumesOf(node.name).find(({ name }) => name === 'state');
    const holdsData = inventory.node(node.name).readyWith !== undefined || (state && state.origin !== 'blank');
    return holdsState(node.spec, spec) && holdsData;
  });
  if (!used) return;
  throw new DroverError({
    code: 'RESTORE_UNFINISHED',
    node: used.name,
    message: `A restore of ${owner.cluster} broke off, and ${used.name} holds state that finishing it would overwrite.`,
    hint: `Run \`drover restore ${owner.cluster}\` again, which first sets that state aside.`,
  });
}

function disconnectClients(link: Link): Promise<void> {
  const { data, spec, inventory } = link;
  const tasks = data.members
    .filter((node) => inventory.node(node.name).readyWith && !holdsState(node.spec, spec))
    .map((node) => ({
      node,
      actions: softwareOn(node.spec, spec)
        .reverse()
        .flatMap(({ snapshots }) => snapshots?.disconnect?.(data, node) ?? []),
    }));
  return roundTrip(link, {
    label: 'disconnect',
    tasks: tasks.filter(({ actions }) => actions.length > 0),
    onAnswers() {},
  });
}

/** The software's secrets and records must fit the state that it now has. */
async function rewind(
  { secrets, owner, store, spec }: Link,
  { name, snapshots }: Software,
  manifest: Manifest,
): Promise<void> {
  const names = Object.keys({ ...(await secrets.issued(owner)), ...manifest.issued });
  const issued = names.filter((key) => key.startsWith(name)).map((key) => [key, manifest.issued[key]] as const);
  if (issued.length > 0) await secrets.keepIssued(owner, Object.fromEntries(issued), spec.tags);
  const { pk, sk: prefix } = KEY.software(owner.clusterId, name, '');
  const now = new Map((await store.table.list(pk, { prefix })).map(({ sk, data }) => [sk, data]));
  const own = [...new Set([...now.keys(), ...Object.keys(manifest.records)])].filter((sk) => sk.startsWith(prefix));
  const rewound = (sk: string, then: unknown): unknown =>
    snapshots?.rewindRecord ? snapshots.rewindRecord(sk.slice(prefix.length), then, now.get(sk)) : then;
  await store.table.write(own.map((sk) => ({ pk, sk, data: rewound(sk, manifest.records[sk]) })));
}

async function restoreOne(link: Link, software: Software, backup: BackupRecord, manifest: Manifest): Promise<void> {
  const session = sessionFor(link, software);
  const path = deliveryPath(software.name);
  const snapshot = storedSnapshot(link, session, { backup, manifest, name: software.name });
  await session.once('restored', async () => software.snapshots?.restore(session, snapshot));
  await session.once('rewound', () => rewind(link, software, manifest));
  await session.once('reconciled', async () => software.snapshots?.reconcile?.(session));
  await revokeRestoredTokens(link, software);
  const holders = session.members.filter(({ spec }) => software.snapshots?.heldBy(spec));
  await session.run(
    'tidy',
    holders.map((node) => ({ node, actions: [{ do: 'remove', path }] })),
  );
  await session.report(`Restored the state of ${software.name}`);
}

/** Goes by the cluster's record, so that an apply after a broken-off restore cannot bootstrap empty servers. */
export async function restoreState(context: NodeContext): Promise<void> {
  const { cluster, progress, store } = context;
  if (!cluster.data.restoring) return;
  const link = await linkTo(context);
  const { backup, manifest } = await openBackup(link, cluster.data.restoring);
  const isWhole = cluster.data.restoringPart === undefined;
  if (isWhole) requireBlankServers(link);
  if (isWhole) await progress.once('disconnect', () => disconnectClients(link));
  for (const software of (isWhole ? softwareWithState(link.spec) : []).filter(({ name }) =>
    backup.software.includes(name),
  )) {
    await progress.once(`restore ${software.name}`, () => restoreOne(link, software, backup, manifest));
  }
  await restoreParts(link, backup, manifest);
  await updateCluster(store, cluster.data.name, { restoring: undefined, restoringPart: undefined });
}
