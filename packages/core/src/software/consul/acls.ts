import type { Cluster } from '../../model/cluster.ts';
import { isTransient, ServerApi } from '../hashicorp/api.ts';
import { atPrimary } from '../hashicorp/joining/contact.ts';
import { aclMark, aclPrefix, isSecondary, realmOf, remoteOf } from '../hashicorp/joining/remote.ts';
import { membersWhere } from '../kit/groups.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { aclChanges, anonymousChanges, LISTS, type PresentAcls } from './acl-changes.ts';
import { CONSUL } from './agent.ts';
import { everyAgentHas, needsDefaultToken } from './config.ts';
import type { ConsulConsumer } from './consumer.ts';
import { scraperAcls } from './metrics.ts';
import { isConsulServer, runsConsul } from './roles.ts';
import { consulSettings } from './settings.ts';
import { nodeToken, READ_ALL, replicationToken, type WantedAcls } from './wanted-acls.ts';

const dnsPolicy = (cluster: Cluster): string => `${aclPrefix(CONSUL, cluster)}-dns`;

const REPLICATION_RULES = {
  acl: 'write',
  operator: 'write',
  service_prefix: { '': { policy: 'read', intentions: 'read' } },
};

async function wantedAcls(session: Session, consumer: ConsulConsumer): Promise<WantedAcls> {
  const [prefix, dns] = [aclPrefix(CONSUL, session), dnsPolicy(session)];
  const theirs = await consumer.acls(session);
  const scrapers = scraperAcls(session, prefix);
  const policies: Record<string, string> = {
    [dns]: JSON.stringify({ node_prefix: READ_ALL, service_prefix: READ_ALL, query_prefix: READ_ALL }),
    ...theirs.policies,
    ...scrapers.policies,
  };
  const tokens = [...theirs.tokens, ...scrapers.tokens];
  if (isSecondary(CONSUL, session.spec)) {
    policies[`${prefix}-replication`] = JSON.stringify(REPLICATION_RULES);
    tokens.unshift({ ...replicationToken(session.secrets), policies: [`${prefix}-replication`] });
  }
  for (const node of membersWhere(session, runsConsul)) {
    tokens.push({ ...nodeToken(session.secrets, 'agent', node), policies: [dns], node: node.name });
    if (needsDefaultToken(session)) tokens.push({ ...nodeToken(session.secrets, 'dns', node), policies: [dns] });
    const file = CONSUL.tokenFile(node.spec);
    if (!file) continue;
    policies[`${prefix}-group-${node.group}`] = file.policy;
    tokens.push({ ...nodeToken(session.secrets, 'file', node), policies: [`${prefix}-group-${node.group}`] });
  }
  // A server holds the earlier replication token until it has restarted.
  const { storedRotation = 0 } = session.secrets;
  const lags = membersWhere(session, isConsulServer).some(({ rotation = 0 }) => rotation < storedRotation);
  return { ...theirs, policies, tokens, ...(lags && { spared: replicationToken(session.secrets).description }) };
}

const LISTINGS: Request[] = [
  // A new leader makes the management token first and the anonymous one last.
  {
    what: 'elect a leader and set up its ACLs',
    path: '/v1/acl/tokens',
    until: { status: [200], contains: { text: '-000000000002"' }, seconds: 20 },
  },
  ...['policies', 'roles', 'auth-methods', 'binding-rules'].map((kind) => ({
    what: `list its ${kind}`,
    path: `/v1/acl/${kind}`,
  })),
];

/** Only auth methods and their rules belong to a datacenter. A secondary's copy of the rest may lag behind. */
const routed = (cluster: Cluster, requests: readonly Request[]): Request[] =>
  requests.map((request) =>
    /^\/v1\/acl\/(token|polic|role)/.test(request.path) ? atPrimary(CONSUL, cluster, request) : request,
  );

/** Takes two round trips: one lists the ACL objects, and one writes those that differ. */
async function reconcile(api: ServerApi, wanted: WantedAcls): Promise<void> {
  const { session } = api;
  const owner = { mark: aclMark(CONSUL, session), datacenter: realmOf(CONSUL, session) };
  // Without a token slot of its own, DNS is answered with the rights of a request that has no token.
  const anonymousDns = consulSettings(session.spec).dns && !everyAgentHas(session, 'dnsToken');
  await session.poll('consul: ACLs', 300, async () => {
    const lists = await api.send('list ACLs', routed(session, LISTINGS));
    const unready = lists.find((answer) => !succeeded(answer));
    if (unready) return api.notYet(unready);
    const present: PresentAcls = {
      tokens: api.read(lists[0], LISTS.tokens),
      policies: api.read(lists[1], LISTS.policies),
      roles: api.read(lists[2], LISTS.roles),
      'auth-methods': api.read(lists[3], LISTS['auth-methods']),
      'binding-rules': api.read(lists[4], LISTS['binding-rules']),
    };
    const changes = [
      ...aclChanges(wanted, present, owner),
      ...(remoteOf(CONSUL, session.spec) ? [] : anonymousChanges(present, dnsPolicy(session), anonymousDns)),
    ];
    const answers = await api.send('write ACLs', routed(session, changes));
    const failed = answers.find((answer) => !succeeded(answer));
    if (!failed) return true;
    // A command of an earlier, interrupted attempt may have got there first, or Nomad is still starting.
    if (isTransient(failed) || /already (exists|in use)|checking jwks/i.test(failed.output)) return api.notYet(failed);
    throw api.refusal(failed);
  });
}

export async function reconcileAcls(
  session: Session,
  consumer: ConsulConsumer,
  api = new ServerApi(session, CONSUL),
): Promise<void> {
  await reconcile(api, await wantedAcls(session, consumer));
}

export const removeAcls = (api: ServerApi): Promise<void> =>
  reconcile(api, { policies: {}, roles: {}, tokens: [], logins: [] });
