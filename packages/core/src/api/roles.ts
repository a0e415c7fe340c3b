import type { AccessRole } from '../model/fields/access-roles.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { appliedHashOf } from '../state/current-spec.ts';
import type { Store } from '../state/store.ts';
import type { ApiRequest } from './contract.ts';
import { Refusal } from './problems.ts';

/** Gives the hash of the last file whose roles the software was given. */
export const rolesHashOf = (cluster: ClusterRecord): string => cluster.rolledOutSpecHash ?? appliedHashOf(cluster);

/** Finds the role in the request's path. Its caller may have no right to learn which others there are. */
export async function roleIn(
  store: Store,
  cluster: ClusterRecord,
  { path: { role: name = '' } }: ApiRequest,
): Promise<AccessRole & { readonly name: string; readonly spec: ClusterSpec }> {
  const spec = await store.spec(rolesHashOf(cluster));
  const roles = spec.access?.roles ?? {};
  const role = Object.hasOwn(roles, name) ? roles[name] : undefined;
  if (role) return { ...role, name, spec };
  const message = `Cluster ${cluster.name} has no role named ${JSON.stringify(name.slice(0, 80))}.`;
  throw new Refusal(404, 'ROLE_NOT_FOUND', message, 'Declare it under access.roles, and apply the file.');
}
