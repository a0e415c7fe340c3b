import { DroverError } from '../errors.ts';
import { whatIsMissing } from '../state/backups/failures.ts';
import { updateCluster } from '../state/update-cluster.ts';
import { withoutFailingCreation } from './backups/first.ts';
import { takeBackup } from './backups/take.ts';
import { linkTo, type NodeContext } from './nodes/context.ts';

/** A partial backup is kept, and fails its operation, so that nobody takes it for a whole one. */
async function snapshot(context: NodeContext): Promise<void> {
  const { store, owner, progress } = context;
  const { backup, failures } = await takeBackup(await linkTo(context));
  if (backup.leftOut) await progress.report(`It leaves out ${backup.leftOut.join(', ')}`);
  if (backup.failed?.length) {
    throw new DroverError({
      ...failures[0],
      code: 'BACKUP_INCOMPLETE',
      message: whatIsMissing(backup),
      hint: `The rest is saved, and \`drover backups ${owner.cluster}\` lists it. Fix what is named, and back up again.`,
    });
  }
  if (backup.reason === 'creation') await updateCluster(store, owner.cluster, { backedUpAt: backup.takenAt });
}

export const snapshotSoftware = withoutFailingCreation(snapshot);
