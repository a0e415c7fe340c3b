import type { Action } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { httpAction, ServerApi } from '../hashicorp/api.ts';
import { leaveRemote, whileAgentsRun } from '../hashicorp/joining/contact.ts';
import { hostServers } from '../hashicorp/joining/finding.ts';
import { isSecondary, ownRealm } from '../hashicorp/joining/remote.ts';
import { managementToken } from '../hashicorp/joining/trust.ts';
import { leaveGracefully } from '../hashicorp/leaving.ts';
import { unitOf } from '../hashicorp/product.ts';
import { membersWhere } from '../kit/groups.ts';
import type { Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { removeAcls } from './acls.ts';
import { CONSUL } from './agent.ts';
import { firstStart } from './auto-encrypt.ts';
import { consulHas } from './config.ts';
import { isConsulServer, runsConsul } from './roles.ts';

const prune = (name: string, query = ''): Request => ({
  what: `forget ${name}`,
  method: 'PUT',
  path: `/v1/agent/force-leave/${name}?prune=true${query}`,
});

const STOP: Action = { do: 'unit', name: unitOf(CONSUL), state: 'stopped' };

const stopAgents = (session: Session, nodes: readonly Member[], actions: Action[], label: string): Promise<void> =>
  leaveGracefully(
    session,
    nodes.map((node) => ({ node, reason: 'remove', dead: node.standing === 'dead' })),
    () => actions,
    label,
  );

/**
 * No other agent is left to prune the last one. A live agent would refute being pruned, but one that is leaving can
 * prune itself.
 */
function pruneSelf(token: string, { name }: Member): Action[] {
  const hasLeft = { status: [200], contains: { text: '"Status":3' }, seconds: 10 };
  return [
    { do: 'exec', argv: ['systemctl', 'stop', '--no-block', unitOf(CONSUL)], seconds: 10, mayFail: true },
    httpAction(CONSUL, token, { what: 'leave', path: '/v1/agent/self', until: hasLeft, discardBody: true }),
    httpAction(CONSUL, token, prune(name)),
    STOP,
  ];
}

/** Returns the agent through which it has worked, which alone still runs. */
async function cleanDatacenter(api: ServerApi): Promise<Member[]> {
  const { session } = api;
  const last = await session.once('last agent', async () => (await api.pickNode()).name);
  const agents = membersWhere(session, runsConsul);
  const { others = [], own = [] } = Object.groupBy(agents, ({ name }) => (name === last ? 'own' : 'others'));
  if (own.length > 0) api.useOnly(own);
  // The agents stop while their tokens are still valid, so that they can take their services out of the catalog.
  await stopAgents(session, others, [STOP], 'goodbye');
  await session.once('pruned', async () => {
    await api.sendWithRetry(
      'prune',
      others.map(({ name }) => prune(name)),
    );
  });
  await removeAcls(api);
  return own;
}

async function leaveDatacenter(api: ServerApi, token: string): Promise<void> {
  const { session } = api;
  const own = await whileAgentsRun(session, () => cleanDatacenter(api));
  for (const node of own) await stopAgents(session, own, pruneSelf(token, node), 'last goodbye');
}

async function leaveFederation(api: ServerApi, token: string): Promise<void> {
  const { session } = api;
  const servers = await whileAgentsRun(session, async () => {
    await removeAcls(api);
    return membersWhere(session, isConsulServer);
  });
  const goodbye = httpAction(CONSUL, token, { what: 'leave', method: 'PUT', path: '/v1/agent/leave' });
  await stopAgents(session, servers, [goodbye, STOP], 'goodbye');
  const primary = hostServers(CONSUL, session);
  if (primary.length === 0 || !consulHas(session, 'pruneWan')) return;
  api.useOnly(primary);
  await api.send(
    'prune',
    servers.map(({ name }) => prune(`${name}.${ownRealm(CONSUL, session.spec)}`, '&wan=true')),
  );
}

/** Takes a guest's members and ACL objects out of the Consul that outlives it. */
export function leaveRemoteConsul(session: Session): Promise<void> {
  const leaveAs = isSecondary(CONSUL, session.spec) ? leaveFederation : leaveDatacenter;
  const leave = () => leaveAs(new ServerApi(session, CONSUL), managementToken(CONSUL, session.spec, session.secrets));
  return leaveRemote(CONSUL, session, leave, firstStart);
}
