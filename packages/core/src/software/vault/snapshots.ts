import type { Action } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { NotYet } from '../../model/progress.ts';
import { succeeded } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { SNAPSHOT_FOLDER, type Snapshots } from '../kit/snapshots.ts';
import { activeServer, notYet, refusal, transferSnapshot, waitingFor } from './api.ts';
import { replaceTokens } from './replace-tokens.ts';
import { restoreVault } from './restore.ts';
import { isVaultServer } from './settings.ts';

// A restore loads the Raft snapshot into one new server while the others are stopped, restarts that one, and then lets
// the others join. It puts back the root token and recovery keys of the backup's time too.

/** Vault has answered 200 long before it asks KMS to seal the checksums, which come last. */
async function isWhole(session: Session, node: Member, path: string): Promise<boolean> {
  const list: Action = { do: 'exec', argv: ['tar', '-tzf', path, 'SHA256SUMS.sealed'], seconds: 300, mayFail: true };
  const [results] = await session.run('check the snapshot', [{ node, actions: [list] }]);
  return results?.[0]?.status === 0;
}

function take(session: Session): ReturnType<Snapshots['take']> {
  const path = `${SNAPSHOT_FOLDER}/vault`;
  return session.poll('snapshot', 120, async () => {
    const node = await activeServer(session);
    if (node instanceof NotYet) return node;
    const saved = await transferSnapshot(session, node, { what: 'save a snapshot' }, { saveTo: path });
    if (saved.status === 403) throw refusal(saved);
    if (!succeeded(saved)) return notYet(session, node, saved);
    if (await isWhole(session, node, path)) return { node, path };
    return waitingFor(
      session,
      node,
      'BACKUP_DAMAGED',
      'Vault cuts its snapshots short, as it does when KMS refuses it',
    );
  });
}

export const vaultSnapshots: Snapshots = {
  heldBy: isVaultServer,
  needsClusterKey: true,
  take,
  restore: restoreVault,
  reconcile: replaceTokens,
};
