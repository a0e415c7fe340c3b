import { DroverError } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import { restorableSnapshots } from '../../resources/ec2/restorable-snapshots.ts';
import type { MachineContext } from './context.ts';

/** EBS can take hours to copy a large volume's first snapshot. */
const DEADLINE_SECONDS = 10 * 3600;

/** Returns their sizes, by id, once volumes can be made from these snapshots of the cluster's backups. */
export async function awaitSnapshots(context: MachineContext, ids: readonly string[]): Promise<Map<string, number>> {
  const { owner, progress } = context;
  if (ids.length === 0) return new Map();
  return progress.poll('snapshots', DEADLINE_SECONDS, async () => {
    const all = new Map((await restorableSnapshots(context, owner)).map((one) => [one.snapshotId, one]));
    const open = ids.find((id) => all.get(id)?.state !== 'completed');
    if (!open) return new Map(ids.map((id) => [id, all.get(id)?.size ?? 0]));
    const failure = {
      code: 'BACKUP_DAMAGED',
      message: `The snapshot ${open} has failed, been deleted, or is still being copied.`,
      hint: `Choose another backup with --backup. \`drover backups ${owner.cluster}\` lists them.`,
    };
    if (all.get(open)?.state !== 'pending') throw new DroverError(failure);
    await progress.report(`Waiting for EBS to finish ${open}`);
    return new NotYet(failure, `The snapshot ${open} is pending.`);
  });
}
