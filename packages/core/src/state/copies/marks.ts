import { digest } from '../../digest.ts';
import type { RootSecrets } from '../secrets/secret-store.ts';

/*
 * These are the values of the tag `drover:copy`. Anyone can write a copy that claims to be of some cluster, so a restore
 * takes only the snapshots and the key whose tags follow from the secret seed in that copy. Never change them.
 */

type Seeded = Pick<RootSecrets, 'seed'>;

export const snapshotsMark = ({ seed }: Seeded, backupId: string): string => digest('copied snapshots', seed, backupId);

export const keyMark = ({ seed }: Seeded): string => digest('replicated key', seed);
