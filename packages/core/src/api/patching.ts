import type { ClusterRecord } from '../model/records.ts';
import { quorumsAmong } from '../plan/quorum.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { isUnfinished } from '../state/current-spec.ts';
import type { ApiRequest } from './contract.ts';
import type { WriteDeps } from './planning.ts';
import { notReady, Refusal } from './problems.ts';
import { flagIn } from './request.ts';

/** Throws if the cluster cannot be patched as the request asks. A patch that has broken off can be run again. */
export async function checkPatch(
  { store }: WriteDeps,
  request: ApiRequest,
  cluster: ClusterRecord,
  spec: ClusterSpec,
): Promise<void> {
  const { name, id, state, lastOperation, restoring } = cluster;
  const last = state === 'failed' ? await store.operation(name, lastOperation) : undefined;
  const isSound = state === 'ready' || state === 'degraded' || last?.data.kind === 'patch';
  if (!isSound || isUnfinished(cluster) || restoring) throw notReady(cluster);
  if (flagIn(request, 'allowDowntime')) return;
  const { nodes } = await store.inventory(id);
  const [lone] = quorumsAmong({ spec, nodes }).find((quorum) => quorum.nodes.length === 1)?.nodes ?? [];
  if (!lone) return;
  const message = `A patch may reboot the only server, ${lone.name}.`;
  throw new Refusal(422, 'CONSENT_NEEDED', message, 'If that is meant, run it again with --allow-downtime.');
}
