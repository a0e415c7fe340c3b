import type { Cluster, Member } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { CONSUL } from '../consul/agent.ts';
import { consulHas } from '../consul/config.ts';
import type { ConsulConsumer } from '../consul/consumer.ts';
import { isConsulServer } from '../consul/roles.ts';
import { nodeToken, READ_ALL, WRITE_ALL, type WantedAcls, type WantedLogin } from '../consul/wanted-acls.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { awaitContact } from '../hashicorp/joining/contact.ts';
import { aclPrefix, hasJoined, hostOf, isSecondary, remoteOf } from '../hashicorp/joining/remote.ts';
import { trustedCas } from '../hashicorp/joining/trust.ts';
import { hasServed, serversOf } from '../hashicorp/servers.ts';
import { membersWhere } from '../kit/groups.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';
import { keyRules } from './consul-keys.ts';
import { openLedger } from './ledger.ts';
import { isNomadServer, runsNomad } from './roles.ts';
import { signingKeys } from './signing-keys.ts';

export const AUDIENCE = 'consul.io';

/** Every Nomad server's certificate holds this name. */
export const serverName = (cluster: Cluster): string => `server.${cluster.spec.nomad.region}.nomad`;

/** Gives the name in the JWKS URL every Nomad server's address, the node's own first. Consul tries them in turn. */
function jwksHosts(cluster: Cluster, node: Member): { ip: string; name: string }[] {
  if (!isConsulServer(node.spec)) return [];
  return membersWhere(cluster, isNomadServer)
    .toSorted((a, b) => Number(b.name === node.name) - Number(a.name === node.name))
    .map((server) => ({ ip: server.privateIp, name: serverName(cluster) }));
}

/** Tests whether the cluster shares its Nomad or its Consul with another cluster. */
export const isGuest = (spec: ClusterSpec): boolean => [CONSUL, NOMAD].some((agent) => remoteOf(agent, spec));

/** The Consul auth method that trusts the Nomad servers of the cluster's agents. */
export function authMethodOf(cluster: Cluster): string {
  const { join } = cluster.spec.nomad;
  if (!join) return aclPrefix(CONSUL, cluster, 'nomad-workloads');
  const host = hostOf(NOMAD, cluster);
  return host ? authMethodOf(host) : (join.authMethod ?? 'nomad-workloads');
}

/** A joined Consul has neither a name for Nomad's servers nor a way to them, so it gets the keys themselves. */
async function keySource(session: Session): Promise<Pick<WantedLogin, 'config' | 'ready'>> {
  const { spec, secrets } = session;
  if (hasJoined(CONSUL, spec)) return { config: { JWTValidationPubKeys: await signingKeys(session) } };
  // A new secondary's servers meet through the primary. If they cannot, Consul would only wait in vain for their keys.
  if (isSecondary(NOMAD, spec) && !serversOf(NOMAD, session).some(hasServed)) {
    await session.once('nomad: contact', () => awaitContact(new ServerApi(session, NOMAD)));
  }
  const url = `https://${serverName(session)}:${NOMAD.httpsPort}/.well-known/jwks.json`;
  const config = { JWKSURL: url, JWKSCACert: trustedCas(NOMAD, spec, secrets) };
  // The node makes this call with Consul's CA.
  if (config.JWKSCACert !== trustedCas(CONSUL, spec, secrets)) return { config };
  const until = { status: [200], seconds: 20 };
  return { config, ready: { what: "fetch Nomad's signing keys", path: url, until, discardBody: true } };
}

async function workloadLogin(session: Session): Promise<WantedLogin> {
  const { config, ready } = await keySource(session);
  const role = aclPrefix(CONSUL, session, 'nomad');
  const claims = ['nomad_namespace', 'nomad_job_id', 'nomad_task', 'nomad_service'];
  const isTask = '"nomad_service" not in value';
  return {
    name: authMethodOf(session),
    config: {
      ...config,
      JWTSupportedAlgs: ['RS256'],
      BoundAudiences: [AUDIENCE],
      ClaimMappings: Object.fromEntries(claims.map((claim) => [claim, claim])),
    },
    ready,
    rules: [
      { BindType: 'service', BindName: '${value.nomad_service}', Selector: '"nomad_service" in value' },
      { BindType: 'role', BindName: `${role}-tasks`, Selector: isTask },
      { BindType: 'role', BindName: `${role}-\${value.nomad_namespace}-tasks`, Selector: isTask },
    ],
  };
}

/** What Nomad's agents and workloads need in Consul. */
async function nomadAcls(session: Session): Promise<WantedAcls> {
  const agents = membersWhere(session, runsNomad);
  if (agents.length === 0) return { policies: {}, roles: {}, tokens: [], logins: [] };
  const [policy, role] = [aclPrefix(CONSUL, session), aclPrefix(CONSUL, session, 'nomad')];
  const rules: Record<string, object> = {
    [`${policy}-nomad-agent`]: { agent_prefix: READ_ALL, node_prefix: READ_ALL, service_prefix: WRITE_ALL },
  };
  const roles: Record<string, string[]> = {};
  // Workloads log in as whoever has the Nomad servers has set it up.
  const hasServers = !hasJoined(NOMAD, session.spec);
  if (hasServers) {
    // Nomad's servers need this to write the config entries of gateways.
    rules[`${policy}-nomad-server`] = consulHas(session, 'meshRule') ? { mesh: 'write' } : { operator: 'write' };
    rules[`${policy}-nomad-tasks`] = { node_prefix: READ_ALL, service_prefix: READ_ALL };
    // Tasks of every namespace get this role, so identities also work in one that the file does not declare.
    roles[`${role}-tasks`] = [`${policy}-nomad-tasks`];
    const { namespaces } = await openLedger(session.recordsOf('nomad'));
    for (const [name, key_prefix] of Object.entries(keyRules(session, namespaces))) {
      if (Object.keys(key_prefix).length === 0) continue;
      rules[`${policy}-keys-${name}`] = { key_prefix };
      roles[`${role}-${name}-tasks`] = [`${policy}-keys-${name}`];
    }
  }
  return {
    policies: Object.fromEntries(Object.entries(rules).map(([name, rule]) => [name, JSON.stringify(rule)])),
    roles,
    tokens: agents.map((node) => ({
      ...nodeToken(session.secrets, 'nomad', node),
      policies: [`${policy}-nomad-agent`, ...(isNomadServer(node.spec) ? [`${policy}-nomad-server`] : [])],
      node: node.name,
    })),
    logins: hasServers ? [await workloadLogin(session)] : [],
  };
}

export const nomadInConsul: ConsulConsumer = { acls: nomadAcls, hosts: jwksHosts };
