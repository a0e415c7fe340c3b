import * as z from 'zod';
import type { Member } from '../../../model/cluster.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { membersWhere } from '../../kit/groups.ts';
import { succeeded } from '../../kit/http.ts';
import { closeClients } from '../drain.ts';
import { clientId } from '../health.ts';
import { stopAllocationRequest } from '../jobs/requests.ts';
import { pathOf } from '../ledger.ts';
import { runsPlugin } from './check.ts';
import { awaitOrReport, isLive } from './claims.ts';
import { jobOf, showPlugin, statusIn } from './plugin.ts';
import type { EbsSettings } from './settings.ts';

const allocations = z.array(z.object({ ID: z.string(), NodeID: z.string(), ClientStatus: z.string() }));

interface Controllers {
  readonly live: z.output<typeof allocations>;
  /** The ids of the clients on which one runs, and takes calls. */
  readonly healthyOn: readonly string[];
}

async function findControllers(api: ServerApi, ebs: EbsSettings, label: string): Promise<Controllers> {
  const [listed, shown] = await api.sendWithRetry(label, [
    { what: 'list the CSI controllers', path: pathOf('job', jobOf(ebs, 'controller'), '/allocations') },
    showPlugin(ebs),
  ]);
  const live = listed?.status === 404 ? [] : api.read(listed, allocations).filter(isLive);
  const { Controllers } = statusIn(api, shown);
  return { live, healthyOn: live.map(({ NodeID }) => NodeID).filter((id) => Controllers?.[id]?.Healthy) };
}

/**
 * A drain stops a controller just after the client's jobs, when it may be attaching their volumes to other clients. Nomad
 * does not repeat that call, and fails the new allocation. So the controllers go first, if they have a client to go to.
 */
export async function moveControllersOff(api: ServerApi, clients: readonly Member[]): Promise<void> {
  const { session } = api;
  const { ebs } = session.spec.nomad.csi;
  const leaving = clients.map((node) => clientId(session, node));
  const staying = membersWhere(session, runsPlugin(session.spec))
    .filter((node) => node.standing === 'serving' && !session.absent?.includes(node))
    .map((node) => clientId(session, node))
    .filter((id) => !leaving.includes(id));
  if (!ebs || leaving.length === 0 || staying.length === 0) return;
  const onLeaving = ({ live }: Controllers): Controllers['live'] =>
    live.filter(({ NodeID }) => leaving.includes(NodeID));

  const due = await session.once('controllers to move', async () =>
    onLeaving(await findControllers(api, ebs, 'controllers')),
  );
  if (due.length === 0) return;
  await session.once('closed to controllers', () => closeClients(api, leaving));
  await session.once('controllers stopped', async () => {
    const answers = await api.sendWithRetry('stop controllers', due.map(stopAllocationRequest));
    const refused = answers.find((answer) => !succeeded(answer) && answer.status !== 404);
    if (refused) throw api.refusal(refused);
  });
  await session.once('controllers moved', () =>
    awaitOrReport(api, 'controllers move', async () => {
      const now = await findControllers(api, ebs, 'moving controllers');
      const hasMoved = onLeaving(now).length === 0 && now.healthyOn.some((id) => staying.includes(id));
      return hasMoved ? undefined : 'Going on, though the CSI controller has not yet moved to a client that stays';
    }),
  );
}
