import type { Authority } from '../../../crypto/authority.ts';
import type { Action } from '../../../model/actions.ts';
import type { Cluster, Member } from '../../../model/cluster.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import type { Credentials } from '../../kit/access.ts';
import type { Joining } from '../../kit/joining.ts';
import type { ClusterSecrets, IssuedSecrets } from '../../kit/secrets.ts';
import type { Session } from '../../kit/session.ts';
import type { Agent } from '../agent.ts';
import { httpAction } from '../api.ts';
import { operatorToken } from '../operator-token.ts';
import { hasServed, serves, startsEarly } from '../servers.ts';
import { checkHost } from './check.ts';
import { hostServers } from './finding.ts';
import { portsToPeer } from './ports.ts';
import { isSecondary, remoteOf } from './remote.ts';
import { authorityOf, gossipKey, managementToken, trustedCas } from './trust.ts';

function secretsForGuests(
  agent: Agent,
  spec: ClusterSpec,
  secrets: ClusterSecrets,
  ca: Authority,
  issued: IssuedSecrets,
): Credentials['files'] {
  const token = remoteOf(agent, spec) ? undefined : operatorToken(agent, spec, secrets, issued);
  if (token === undefined) return {};
  const contents = {
    ca: secrets.caCertificate,
    'ca-key': ca.privateKey,
    'gossip-key': gossipKey(agent, spec, secrets),
    token,
  };
  return Object.fromEntries(
    Object.entries(contents).map(([field, content]) => {
      const name = `${agent.program}-${field}`;
      return [`DROVER_${name.toUpperCase().replaceAll('-', '_')}`, { name, content }];
    }),
  );
}

export const joining = (agent: Agent, leave: Joining['leave']): Joining => ({
  clusters(spec) {
    const remote = remoteOf(agent, spec);
    return remote?.cluster ? [{ path: [agent.program, remote.kind, 'cluster'], cluster: remote.cluster }] : [];
  },
  check: (spec, host, others) => checkHost(agent, spec, host, others),
  serverTag: (spec) => remoteOf(agent, spec)?.tag,
  leave,
  portsToPeer: (spec, peer) => portsToPeer(agent, spec, peer),
  authority: (spec, secrets) => authorityOf(agent, spec, secrets),
  secretsForGuests: (spec, secrets, authority, issued) => secretsForGuests(agent, spec, secrets, authority, issued),
  holdsTokenOf: (spec, host) => isSecondary(agent, spec) && remoteOf(agent, spec)?.cluster === host,
  startsEarly: (cluster, node) => startsEarly(agent, cluster, node),
});

/** A secondary's servers look for the primary only as they start, so they must be told when all of its servers are new. */
export function rejoinPrimary(agent: Agent, cluster: Cluster, node: Member, secrets: ClusterSecrets): Action[] {
  const servers = hostServers(agent, cluster);
  if (!isSecondary(agent, cluster.spec) || !serves(agent, node) || servers.some(hasServed)) return [];
  return servers.map(({ privateIp }) =>
    httpAction(agent, managementToken(agent, cluster.spec, secrets), {
      what: 'join the primary',
      method: 'PUT',
      path: agent.wanJoinPath(privateIp),
    }),
  );
}

const caKey = (agent: Agent): string => `${agent.program}-primary-ca`;

/** Stores the primary's CA for the credentials route, which may read neither the primary's secrets nor the user's. */
export async function keepPrimaryCa(agent: Agent, session: Session): Promise<void> {
  if (!isSecondary(agent, session.spec)) return;
  const ca = trustedCas(agent, session.spec, session.secrets);
  if ((await session.issued())[caKey(agent)] !== ca) await session.keepIssued({ [caKey(agent)]: ca });
}

/** A guest's credentials hold no token: the right to read them is not a right to the other side. */
export function credentialsFor(
  agent: Agent,
  { spec }: Cluster,
  secrets: ClusterSecrets,
  issued: IssuedSecrets,
  env: Credentials['env'],
): Credentials {
  const { ca: caVariable, token: tokenVariable } = agent.variables;
  if (!remoteOf(agent, spec)) {
    const files = { [caVariable]: { name: 'ca.pem', content: secrets.caCertificate } };
    const token = operatorToken(agent, spec, secrets, issued);
    return { env: { ...env, ...(token !== undefined && { [tokenVariable]: token }) }, files };
  }
  const content = issued[caKey(agent)];
  return content ? { env, files: { [caVariable]: { name: `${caKey(agent)}.pem`, content } } } : { env: {}, files: {} };
}
