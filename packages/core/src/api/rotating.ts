import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { isServer, softwareIn, softwareOn } from '../software/registry.ts';
import { guestsToRotate } from '../state/joins.ts';
import { mayRotate } from '../state/may-rotate.ts';
import type { ApiRequest } from './contract.ts';
import type { WriteDeps } from './planning.ts';
import { notReady, Refusal } from './problems.ts';
import { flagIn } from './request.ts';

function hasLoneServer(spec: ClusterSpec): boolean {
  const servers = Object.values(spec.groups).filter(
    (group) => isServer(group) && softwareOn(group, spec).some(({ rotation }) => rotation?.sharedKeys),
  );
  const countOf = (role: string): number =>
    servers.reduce((sum, { roles, count }) => sum + (roles.includes(role) ? count : 0), 0);
  return servers.some((group) =>
    group.roles.some((role) => isServer({ ...group, roles: [role] }) && countOf(role) === 1),
  );
}

/** The old CA can go only once every guest has left it, so all must be able to before anything changes. */
async function checkCa({ store }: WriteDeps, spec: ClusterSpec, guests: readonly ClusterRecord[]): Promise<void> {
  const [pinned] = softwareIn(spec).flatMap(({ rotation }) => rotation?.pinsCa?.(spec) ?? []);
  if (pinned) throw new Refusal(422, 'CA_PINNED', pinned, 'Run it without --ca, which replaces every token.');
  for (const guest of guests) if (!(await mayRotate(store, guest))) throw notReady(guest);
}

/** Throws if the cluster, or a guest that would have to follow, cannot be rotated as the request asks. */
export async function checkRotation(
  deps: WriteDeps,
  request: ApiRequest,
  cluster: ClusterRecord,
  spec: ClusterSpec,
): Promise<void> {
  const [{ store }, ca] = [deps, flagIn(request, 'ca')];
  if (!(await mayRotate(store, cluster))) throw notReady(cluster);
  const guests = await guestsToRotate(store, cluster.name, ca || cluster.replacingCa === true);
  if (ca) await checkCa(deps, spec, guests);
  if (flagIn(request, 'allowDowntime')) return;
  const lone = [spec, ...(await Promise.all(guests.map(({ specHash }) => store.spec(specHash))))].find(hasLoneServer);
  if (!lone) return;
  const message = `New tokens need a restart of the only server${lone === spec ? '' : ` of ${lone.name}`}.`;
  throw new Refusal(422, 'CONSENT_NEEDED', message, 'If that is meant, run it again with --allow-downtime.');
}
