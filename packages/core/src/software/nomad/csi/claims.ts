import * as z from 'zod';
import { digest } from '../../../digest.ts';
import { DroverError } from '../../../errors.ts';
import { NotYet } from '../../../model/progress.ts';
import { someOf } from '../../../text.ts';
import type { ServerApi } from '../../hashicorp/api.ts';
import { stopRequest } from '../jobs/requests.ts';
import { nameOf, pathOf, same, type Scoped } from '../ledger.ts';
import { LIVE_STATUS } from '../names.ts';
import { listVolumes, type PresentVolume } from './volumes.ts';

const DEADLINE_SECONDS = 180;
/** Nothing fails for a volume that Nomad has not let go of after this long, as it does so by itself in the end. */
const PATIENCE_SECONDS = 120;

const holder = z.object({
  ID: z.string(),
  JobID: z.string(),
  Namespace: z.string(),
  NodeID: z.string(),
  ClientStatus: z.string(),
});
const details = z.object({ Allocations: z.array(holder).nullish() });

interface Claim {
  readonly volume: PresentVolume;
  readonly allocations: readonly z.output<typeof holder>[];
  readonly jobs: readonly Scoped[];
}

export async function listClaims(api: ServerApi): Promise<Claim[]> {
  const claimed = (await listVolumes(api, 'claims')).filter((volume) => volume.claimed);
  const requests = claimed.map((one) => ({ what: `show the volume ${nameOf(one)}`, path: pathOf('volume/csi', one) }));
  const answers = await api.sendWithRetry(`holders ${digest(requests)}`, requests);
  return claimed.flatMap((volume, index) => {
    if (answers[index]?.status === 404) return [];
    const allocations = api.read(answers[index], details).Allocations ?? [];
    const jobs = allocations.map(({ JobID, Namespace }) => ({ namespace: Namespace, id: JobID }));
    return [{ volume, allocations, jobs }];
  });
}

/** Repeats `attempt` for as long as it names a problem. A problem that stays is reported, and fails nothing. */
export async function awaitOrReport(
  api: ServerApi,
  label: string,
  attempt: () => Promise<string | undefined>,
): Promise<void> {
  const code = 'CSI_VOLUME_FAILED';
  try {
    await api.session.poll(label, PATIENCE_SECONDS, async () => {
      const message = await attempt();
      return message === undefined || new NotYet({ code, message, hint: '' });
    });
  } catch (error) {
    if (!(error instanceof DroverError) || error.failure.code !== code) throw error;
    await api.session.report(error.message);
  }
}

const isOn =
  (nodeIds: readonly string[]) =>
  ({ allocations }: Claim): boolean =>
    allocations.some(({ NodeID }) => nodeIds.includes(NodeID));

export const isLive = ({ ClientStatus }: { ClientStatus: string }): boolean =>
  new RegExp(LIVE_STATUS).test(ClientStatus);

const collectGarbage = (api: ServerApi): Promise<unknown> =>
  api.send('collect', [{ what: 'collect garbage', method: 'PUT', path: '/v1/system/gc' }]);

const notReleased = (claims: readonly Claim[]): string | undefined =>
  claims[0] && `Going on, though Nomad has not yet released ${someOf(claims.map(({ volume }) => nameOf(volume)))}`;

/** A drained client releases its own claims. */
export const awaitReleaseOn = (api: ServerApi, nodeIds: readonly string[]): Promise<void> =>
  awaitOrReport(api, 'claims', async () => notReleased((await listClaims(api)).filter(isOn(nodeIds))));

/**
 * Releases the claims of purged clients, whose instances have ended. Nomad leaves those of lost allocations to its garbage
 * collection, many minutes later, so this starts one. The call to detach a volume fails in Nomad 1.11.
 */
export async function releaseClaimsOf(api: ServerApi, nodeIds: readonly string[]): Promise<void> {
  const volumes = await api.session.once('claimed volumes', async () =>
    (await listClaims(api)).filter(isOn(nodeIds)).map(({ volume: { namespace, id } }) => ({ namespace, id })),
  );
  if (volumes.length === 0) return;
  await awaitOrReport(api, 'release claims', async () => {
    // A claim outlasts its allocation, which the collection removes first.
    const held = (await listClaims(api)).filter(
      (claim) => volumes.some(same(claim.volume)) && (isOn(nodeIds)(claim) || claim.allocations.length === 0),
    );
    const hasEnded = ({ allocations }: Claim): boolean =>
      allocations.every((one) => !nodeIds.includes(one.NodeID) || !isLive(one));
    if (held.some(hasEnded)) await collectGarbage(api);
    return notReleased(held);
  });
}

/** If no plugin runs just as an allocation ends, Nomad tries to release its claim again only five minutes later. */
export async function releaseEndedClaims(api: ServerApi): Promise<void> {
  if ((await listClaims(api)).some(({ allocations }) => !allocations.some(isLive))) await collectGarbage(api);
}

const stillClaimed = (claims: readonly Claim[], hint: string): NotYet =>
  new NotYet({
    code: 'CSI_VOLUME_FAILED',
    message: `Nomad has not released ${claims.map(({ volume }) => nameOf(volume)).join(', ')}`,
    hint,
  });

/** Nomad does not try a job again that it could not place because a stopped job still had the volume. */
export async function awaitReleaseBy(api: ServerApi, stopped: readonly Scoped[]): Promise<void> {
  await api.session.poll('nomad: claims of stopped jobs', DEADLINE_SECONDS, async () => {
    const held = (await listClaims(api)).filter(({ jobs }) => jobs.every((job) => stopped.some(same(job))));
    return held.length === 0 || stillClaimed(held, 'Apply again to go on without waiting.');
  });
}

/** Stops whatever holds a CSI volume, users' jobs too, so that it is unmounted before its client is terminated. */
export async function releaseVolumes(api: ServerApi): Promise<void> {
  await api.session.poll('nomad: release volumes', DEADLINE_SECONDS, async () => {
    const claims = await listClaims(api);
    if (claims.length === 0) return true;
    await api.send(
      'stop holders',
      claims.flatMap(({ jobs }) => jobs.map((job) => stopRequest(job))),
    );
    return stillClaimed(claims, 'The volumes are detached when their clients are terminated.');
  });
}
