import { CONSUL } from '../agents/agent.ts';
import { mayPass, ServerApi, succeeded, type Request } from '../agents/api.ts';
import { membersWhere, runsConsul } from '../agents/roles.ts';
import { tokenFileOf } from '../agents/token-file.ts';
import { nomadAcls } from '../nomad/consul-access.ts';
import type { Session } from '../software.ts';
import { aclChanges, anonymousChanges, LISTS, type PresentAcls } from './acl-changes.ts';
import { consulHas } from './config.ts';
import { consulSettings } from './settings.ts';
import { nodeToken, READ_ALL, type WantedAcls } from './wanted-acls.ts';

const DNS_POLICY = 'drover-dns';

function wantedAcls(session: Session): WantedAcls {
  const nomad = nomadAcls(session);
  const policies: Record<string, string> = {
    [DNS_POLICY]: JSON.stringify({ node_prefix: READ_ALL, service_prefix: READ_ALL, query_prefix: READ_ALL }),
    ...nomad.policies,
  };
  const tokens = [...nomad.tokens];
  for (const node of membersWhere(session, runsConsul)) {
    tokens.push({ ...nodeToken(session.secrets, 'agent', node), policies: [DNS_POLICY], node: node.name });
    const file = tokenFileOf(CONSUL, node.spec);
    if (!file) continue;
    policies[`drover-group-${node.group}`] = file.policy;
    tokens.push({ ...nodeToken(session.secrets, 'file', node), policies: [`drover-group-${node.group}`] });
  }
  return { ...nomad, policies, tokens };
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

/** Two round trips: one to see what is there, and one to write what differs. */
export async function reconcileAcls(session: Session): Promise<void> {
  const api = new ServerApi(session, CONSUL);
  const { datacenter, dns } = consulSettings(session.spec);
  await session.poll('consul: ACLs', 300, async () => {
    const lists = await api.send('list ACLs', LISTINGS);
    const unready = lists.find((answer) => !succeeded(answer));
    if (unready) return api.notYet(unready);
    const present: PresentAcls = {
      tokens: api.read(lists[0], LISTS.tokens),
      policies: api.read(lists[1], LISTS.policies),
      roles: api.read(lists[2], LISTS.roles),
      'auth-methods': api.read(lists[3], LISTS['auth-methods']),
      'binding-rules': api.read(lists[4], LISTS['binding-rules']),
    };
    const answers = await api.send('write ACLs', [
      ...aclChanges(wantedAcls(session), present, datacenter),
      // Without a token slot of its own, DNS is answered with the rights of a request that has no token.
      ...anonymousChanges(present, DNS_POLICY, dns && !consulHas(session, 'dnsToken')),
    ]);
    const failed = answers.find((answer) => !succeeded(answer));
    if (!failed) return true;
    // A command of an earlier, interrupted attempt may have got there first.
    if (mayPass(failed) || /already (exists|in use)/.test(failed.output)) return api.notYet(failed);
    throw api.refusal(failed);
  });
}
