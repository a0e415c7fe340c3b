import type { Member } from '../../../model/cluster.ts';
import { someOf } from '../../../text.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { succeeded, type Request } from '../../kit/http.ts';
import { awaitOrReport, listClaims } from '../csi/claims.ts';
import { listVolumes, type PresentVolume } from '../csi/volumes.ts';
import { clientId } from '../health.ts';
import { stopAllocationRequest } from '../jobs/requests.ts';
import { nameOf, openLedger, pathOf, same } from '../ledger.ts';
import { clientsRidOf } from './mounts.ts';

/**
 * Makes Nomad forget the file's volumes that have another EBS volume by now, or whose EBS volume went with a deleted
 * cluster, before a job can mount the wrong one. The step that runs the workloads registers them again.
 */
export async function deregisterOutdatedVolumes(api: ServerApi): Promise<void> {
  const { volumes } = await openLedger(api.session);
  if (volumes.length === 0) return;
  const outdated = (await listVolumes(api, 'restored volumes')).filter((volume) => {
    const { made, retain } = volumes.find(same(volume)) ?? {};
    return made && (made.volumeId !== volume.volumeId || (!retain && !volume.claimed));
  });
  if (outdated.length === 0) return;
  await api.session.poll('restore: deregister volumes', 120, async () => {
    const holders = (await listClaims(api)).filter(({ volume }) => outdated.some(same(volume)));
    const stops = holders.flatMap(({ allocations }) => allocations).map(stopAllocationRequest);
    const removals = outdated.map((volume): Request => ({
      what: `deregister the volume ${nameOf(volume)}`,
      method: 'DELETE',
      path: `${pathOf('volume/csi', volume)}&force=true`,
    }));
    const answers = (await api.send('deregister volumes', [...stops, ...removals])).slice(stops.length);
    const refused = answers.find((answer) => !succeeded(answer) && !answer.output.includes('volume not found'));
    return !refused || api.notYet(refused);
  });
}

interface Attachment {
  readonly volume: PresentVolume;
  readonly node: Member;
}

async function unclaimedAttachments(api: ServerApi): Promise<Attachment[]> {
  const { session } = api;
  const volumes = await listVolumes(api, 'attached volumes');
  if (volumes.length === 0) return [];
  const [attached, claims] = [await session.attachedVolumes(), await listClaims(api)];
  return volumes.flatMap((volume) => {
    const node = attached.get(volume.volumeId);
    const holders = claims.find((claim) => same(volume)(claim.volume))?.allocations ?? [];
    return node && !holders.some(({ NodeID }) => NodeID === clientId(session, node)) ? [{ volume, node }] : [];
  });
}

/**
 * A client ends the allocations that the restored servers do not know. If no controller runs just then, Nomad leaves
 * their volumes attached and forgets that they are, so that no other client can have them.
 */
export function detachUnclaimedVolumes(api: ServerApi, strays: readonly string[]): Promise<void> {
  return awaitOrReport(api, 'restore: attachments', async () => {
    const attachments = await unclaimedAttachments(api);
    if (attachments.length === 0) return undefined;
    // A task from after the backup may still be shutting down, and writing to its volume.
    const idle = await clientsRidOf(api.session, strays, [...new Set(attachments.map(({ node }) => node))]);
    // A job may have claimed one meanwhile. Nomad's own call to detach a volume fails in 1.11.
    for (const { volume, node } of await unclaimedAttachments(api)) {
      if (idle.includes(node)) await api.session.detachVolume(volume.volumeId, node);
    }
    const names = attachments.map(({ volume, node }) => `${nameOf(volume)} to ${node.name}`);
    return `Some volumes are attached, though no job there claims them: ${someOf(names)}`;
  });
}
