import { required } from '../../errors.ts';
import type { Action } from '../../model/actions.ts';
import { membersWhere } from '../kit/groups.ts';
import type { Session } from '../kit/session.ts';
import type { Snapshots, StoredSnapshot } from '../kit/snapshots.ts';
import { callersIn } from './api.ts';
import { downstreamEtcds } from './downstream-etcd.ts';
import { saveEtcd } from './etcd-snapshot.ts';
import { DATABASE, K3S, LIST_NODES, resetEtcd, STOP } from './k3s.ts';
import { clearOldNodes } from './old-nodes.ts';
import { isRancherServer } from './roles.ts';

// After a restore, the old servers' Node objects are deleted and the other servers join with empty databases.
// Downstream agents find Rancher again under its old name and CA. A Machine whose instance has ended since the backup
// is deleted, and so is a cluster that the file has dropped.

const take: Snapshots['take'] = (session) =>
  saveEtcd(session, {
    program: K3S,
    members: callersIn(session),
    // A member that is cut off from the others would give a snapshot too, of a state that is out of date.
    checks: [LIST_NODES],
    failure: "No Rancher server gave a snapshot of k3s's etcd.",
  });

/**
 * Makes a cluster of one from the snapshot; the bootstrap that follows joins the others to it. k3s opens the CAs and
 * keys in the snapshot with its token, which follows from the cluster's seed and so is still that of the backup.
 */
async function restore(session: Session, snapshot: StoredSnapshot): Promise<void> {
  const servers = membersWhere(session, isRancherServer);
  const node = required(servers[0], 'a Rancher server');
  const path = await snapshot.deliver(node);
  // An attempt that broke off leaves data.
  const empty: Action[] = [STOP, { do: 'remove', path: DATABASE }];
  await session.once('reset', async () => {
    await session.report(`Restoring k3s's etcd on ${node.name}`);
    const reset = resetEtcd(session, node, path);
    await session.run(
      'reset',
      servers.map((one) => ({ node: one, actions: one === node ? [...empty, ...reset] : empty })),
    );
  });
  await clearOldNodes(session, node);
}

/** All of Rancher's state is in the etcd of the k3s under it. */
export const rancherSnapshots: Snapshots = { heldBy: isRancherServer, take, restore, parts: downstreamEtcds };
