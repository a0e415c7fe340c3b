import { DroverError } from '../errors.ts';
import { fileName, filesOf, listBackups } from '../state/backups/catalog.ts';
import { KEY } from '../state/keys.ts';
import type { SecretStore } from '../state/secrets/secret-store.ts';
import type { StepContext } from '../workflow/worker.ts';
import { end } from './operation/end.ts';

/**
 * Removes Drover's own records and copies, and nothing that the cluster runs on. A restore would make a second cluster
 * with this one's id, so its backups go too. Their EBS snapshots stay.
 */
export async function letClusterGo(context: StepContext & { secrets: SecretStore }): Promise<void> {
  const { store, owner, secrets, progress } = context;
  const released = await store.released(owner);
  if (!released) {
    const hint = 'Run the command again, with a new folder.';
    throw new DroverError({ code: 'RELEASE_NOT_CONFIRMED', message: 'The release was never confirmed.', hint });
  }
  const backups = (await listBackups(store, owner.cluster)).filter(({ clusterId }) => clusterId === owner.clusterId);
  await progress.concurrently(4, backups, async (backup) => {
    await Promise.all(filesOf(backup).map((name) => store.removeBackupFile(fileName(backup, name))));
    await store.table.write([KEY.backup(backup.cluster, backup.id)]);
  });
  const kept = (await store.keptVolumes()).flatMap(({ clusterId, volumeId = '' }) =>
    clusterId === owner.clusterId || released.adoptedVolumes.includes(volumeId) ? volumeId : [],
  );
  await store.table.write(kept.map(KEY.kept));
  await secrets.forget(owner);
  await store.forget(owner.clusterId);
  await end(context);
}
