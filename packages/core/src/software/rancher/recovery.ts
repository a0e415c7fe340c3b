import type { Action } from '../../model/actions.ts';
import { membersWhere } from '../kit/groups.ts';
import type { Session } from '../kit/session.ts';
import { callersIn } from './api.ts';
import { saveEtcd } from './etcd-snapshot.ts';
import { DATABASE, K3S, resetEtcd } from './k3s.ts';
import { clearOldNodes } from './old-nodes.ts';
import { isRancherServer } from './roles.ts';

/** Makes the one server that has outlived the quorum an etcd of its own, with all its data. New servers then join it. */
export async function recoverK3s(session: Session): Promise<void> {
  const node = callersIn(session).find(({ adopted, standing }) => adopted && standing === 'new');
  if (!node || membersWhere(session, isRancherServer).length === 1) return;
  await session.once('reset members', async () => {
    await session.report(`Resetting k3s's etcd to ${node.name} alone`);
    // With no data, as after a power cut in the middle of a restore, a reset would make an empty cluster.
    const hasData: Action = { do: 'exec', argv: ['test', '-d', `${DATABASE}/etcd`], seconds: 10 };
    await session.run('reset members', [{ node, actions: [hasData, ...resetEtcd(session, node)] }]);
  });
  await session.once('old nodes cleared', () => clearOldNodes(session, node));
  // A reset can cut from etcd's log the last writes, which its database keeps (etcd issue 14009). Servers that join replay the
  // log, and would differ from this one for good. A restore begins a new log, so that they get the database instead.
  const failure = `${node.name} gave no snapshot of k3s's etcd after its reset.`;
  const { path } = await saveEtcd(session, { program: K3S, members: [{ ...node, standing: 'serving' }], failure });
  await session.once('new log', async () => {
    await session.run('new log', [{ node, actions: resetEtcd(session, node, path) }]);
  });
  await session.once('snapshot removed', async () => {
    await session.run('remove snapshot', [{ node, actions: [{ do: 'remove', path }] }]);
  });
}
