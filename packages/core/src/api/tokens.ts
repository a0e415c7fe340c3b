import { tokenLifetime } from '../model/fields/access-roles.ts';
import { millisecondsIn } from '../model/fields/upkeep.ts';
import type { OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { TokenFilter, TokenWork } from '../model/tokens.ts';
import { beginUnlocked } from '../state/lock.ts';
import type { ApiRequest } from './contract.ts';
import type { WriteDeps } from './planning.ts';
import { badRequest, noSuchCluster, Refusal } from './problems.ts';
import { flagIn, nameIn } from './request.ts';
import { roleIn, rolesHashOf } from './roles.ts';
import { operationFor } from './upkeep.ts';

/** Takes no lock, as people need tokens, and a leaver must lose them, also while a long roll runs. */
async function start(
  deps: WriteDeps,
  request: ApiRequest,
  workOn: (cluster: ClusterRecord) => TokenWork | Promise<TokenWork>,
): Promise<OperationRecord> {
  const name = nameIn(request);
  const cluster = (await deps.store.cluster(name))?.data;
  if (!cluster) throw noSuchCluster(name);
  if (
    !(cluster.appliedSpecHash ?? cluster.rolledOutSpecHash) ||
    cluster.restoring ||
    ['deleting', 'releasing'].includes(cluster.state)
  ) {
    const message = `Cluster ${name} has no servers that are ready for tokens.`;
    throw new Refusal(409, 'CLUSTER_NOT_READY', message, 'Wait for its apply or restore to end.');
  }
  const options = { tokens: await workOn(cluster) };
  return beginUnlocked(deps, operationFor(deps, request, { name, specHash: rolesHashOf(cluster) }, 'tokens', options));
}

export const issueTokens = (deps: WriteDeps, request: ApiRequest): Promise<OperationRecord> =>
  start(deps, request, async (cluster) => {
    const { name: role, maxLifetime } = await roleIn(deps.store, cluster, request);
    const lifetime = tokenLifetime.safeParse(request.query.lifetime ?? maxLifetime).data;
    if (lifetime === undefined || millisecondsIn(lifetime) > millisecondsIn(maxLifetime)) {
      const hint = `Give minutes or hours, such as 30m, up to the role's ${maxLifetime}.`;
      throw badRequest(`The lifetime is not one that the role ${role} allows.`, hint);
    }
    return { action: 'issue', role, seconds: millisecondsIn(lifetime) / 1000 };
  });

function filterIn({ query: { id, role, holder } }: ApiRequest): TokenFilter {
  if ([id, role, holder].every((value) => value === undefined || /^\P{Cc}{1,256}$/u.test(value)))
    return { id, role, holder };
  throw badRequest('An id, role or holder is empty or too long.', 'Give it as the list of tokens shows it.');
}

export const listTokens = (deps: WriteDeps, request: ApiRequest): Promise<OperationRecord> =>
  start(deps, request, () => ({ action: 'list', ...filterIn(request) }));

export const revokeTokens = (deps: WriteDeps, request: ApiRequest): Promise<OperationRecord> =>
  start(deps, request, () => {
    const filter = filterIn(request);
    if (Object.values(filter).some(Boolean) !== flagIn(request, 'all')) return { action: 'revoke', ...filter };
    throw badRequest('It is not clear which tokens to revoke.', 'Give an id, a role or a holder, or else all.');
  });
