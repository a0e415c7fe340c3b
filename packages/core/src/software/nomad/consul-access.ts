import { NOMAD } from '../agents/agent.ts';
import { isConsulServer, isNomadServer, membersWhere, runsNomad } from '../agents/roles.ts';
import { consulHas } from '../consul/config.ts';
import { nodeToken, READ_ALL, WRITE_ALL, type WantedAcls, type WantedLogin } from '../consul/wanted-acls.ts';
import type { Cluster, Member, Session } from '../software.ts';
import { nomadSettings } from './settings.ts';

export const AUDIENCE = 'consul.io';

/** In every server's certificate. */
export const serverName = (cluster: Cluster): string => `server.${nomadSettings(cluster.spec).region}.nomad`;

/** Gives the name in the JWKS URL every Nomad server's address, the node's own first. Consul tries them in turn. */
export function jwksHosts(cluster: Cluster, node: Member): { ip: string; name: string }[] {
  if (!isConsulServer(node.spec)) return [];
  return membersWhere(cluster, isNomadServer)
    .toSorted((a, b) => Number(b.name === node.name) - Number(a.name === node.name))
    .map((server) => ({ ip: server.privateIp, name: serverName(cluster) }));
}

function workloadLogin(session: Session): WantedLogin {
  const url = `https://${serverName(session)}:${NOMAD.httpsPort}/.well-known/jwks.json`;
  const claims = ['nomad_namespace', 'nomad_job_id', 'nomad_task', 'nomad_service'];
  const isTask = '"nomad_service" not in value';
  return {
    name: 'nomad-workloads',
    config: {
      JWKSURL: url,
      JWKSCACert: session.secrets.caCertificate,
      JWTSupportedAlgs: ['RS256'],
      BoundAudiences: [AUDIENCE],
      ClaimMappings: Object.fromEntries(claims.map((claim) => [claim, claim])),
    },
    ready: { what: "fetch Nomad's signing keys", path: url, until: { status: [200], seconds: 20 }, discardBody: true },
    rules: [
      { BindType: 'service', BindName: '${value.nomad_service}', Selector: '"nomad_service" in value' },
      { BindType: 'role', BindName: 'nomad-tasks', Selector: isTask },
      { BindType: 'role', BindName: 'nomad-${value.nomad_namespace}-tasks', Selector: isTask },
    ],
  };
}

/** What Nomad's agents and workloads need in Consul. */
export function nomadAcls(session: Session): WantedAcls {
  const agents = membersWhere(session, runsNomad);
  if (agents.length === 0) return { policies: {}, roles: {}, tokens: [], logins: [] };
  const rules: Record<string, object> = {
    'drover-nomad-agent': { agent_prefix: READ_ALL, node_prefix: READ_ALL, service_prefix: WRITE_ALL },
    // For the config entries of gateways.
    'drover-nomad-server': consulHas(session, 'meshRule') ? { mesh: 'write' } : { operator: 'write' },
    'drover-nomad-tasks': { node_prefix: READ_ALL, service_prefix: READ_ALL },
  };
  // Tasks of every namespace get this role, so identities also work in one that the file does not declare.
  const roles: Record<string, string[]> = { 'nomad-tasks': ['drover-nomad-tasks'] };
  const { namespaces } = nomadSettings(session.spec);
  for (const name of new Set(['default', ...Object.keys(namespaces)])) {
    const prefixes = namespaces[name]?.consulKeys ?? [name === 'default' ? '' : `${name}/`];
    if (prefixes.length === 0) continue;
    rules[`drover-keys-${name}`] = { key_prefix: Object.fromEntries(prefixes.map((key) => [key, { policy: 'read' }])) };
    roles[`nomad-${name}-tasks`] = [`drover-keys-${name}`];
  }
  return {
    policies: Object.fromEntries(Object.entries(rules).map(([name, rule]) => [name, JSON.stringify(rule)])),
    roles,
    tokens: agents.map((node) => ({
      ...nodeToken(session.secrets, 'nomad', node),
      policies: ['drover-nomad-agent', ...(isNomadServer(node.spec) ? ['drover-nomad-server'] : [])],
      node: node.name,
    })),
    logins: [workloadLogin(session)],
  };
}
