import type { HttpAction } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { succeeded, type Answer, type Request } from '../kit/http.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import type { Session } from '../kit/session.ts';
import { SNAPSHOT_FOLDER, type Snapshots } from '../kit/snapshots.ts';
import type { AdminTokens } from './admin-tokens.ts';
import type { Agent } from './agent.ts';
import { httpAction, isTransient, ServerApi } from './api.ts';
import { remoteOf } from './joining/remote.ts';
import { managementToken } from './joining/trust.ts';
import { admitToken } from './own-token.ts';
import { unitOf } from './product.ts';
import { settleTokens } from './settle-tokens.ts';

type Transfer = Pick<HttpAction, 'saveTo' | 'bodyFile'>;

/**
 * After a change of voters, Raft takes no snapshot until something else has been written, which on an idle cluster is
 * never. Deleting a key that does not exist is such a write.
 */
const idleWrite = (agent: Agent, secrets: ClusterSecrets): Request => ({
  what: 'write to its log',
  method: 'DELETE',
  path: `${agent.keyValuePath}/drover/${secrets.uuid(agent.program, 'absent-key')}`,
});

/** Moves a snapshot into or out of one server's API, and returns that server. */
function transfer(
  api: ServerApi,
  request: Omit<Request, 'path'>,
  prepare: (node: Member) => Promise<Transfer>,
): Promise<Member> {
  const { agent, session } = api;
  const call = (one: Request): HttpAction =>
    httpAction(agent, managementToken(agent, session.spec, session.secrets), one);
  let refusals = 0;
  return session.poll(request.what, 120, async () => {
    const online = await session.reachable(api.servers);
    const node = online[refusals % online.length];
    if (!node) return api.notYet({ what: request.what, status: 0, output: '' });
    const actions = [
      call(idleWrite(agent, session.secrets)),
      { ...call({ ...request, path: agent.snapshotPath }), ...(await prepare(node)) },
    ];
    const [[, result] = []] = await session.run(`${request.what} on ${node.name}`, [{ node, actions }]);
    const answer: Answer = { what: request.what, status: 0, output: '', ...result };
    // A repeated restore finds that the first has already brought back the tokens of another generation.
    if (succeeded(answer) || (request.method === 'PUT' && answer.status === 403)) return node;
    if (!isTransient(answer)) throw api.refusal(answer);
    refusals++;
    return api.notYet(answer);
  });
}

export function snapshots(
  tokens: AdminTokens,
  awaitAcls: (session: Session) => Promise<void>,
): Required<Pick<Snapshots, 'reconcile'>> & Snapshots {
  const { agent } = tokens;
  return {
    heldBy: agent.isServer,
    async take(session) {
      const saveTo = `${SNAPSHOT_FOLDER}/${agent.program}.snapshot`;
      const node = await transfer(new ServerApi(session, agent), { what: 'take a snapshot' }, () =>
        Promise.resolve({ saveTo }),
      );
      return { node, path: saveTo };
    },
    async restore(session, { deliver }) {
      await session.once('ACLs before the restore', () => awaitAcls(session));
      const request = { what: 'restore the snapshot', method: 'PUT' } as const;
      await session.once('loaded', async () => {
        await transfer(new ServerApi(session, agent), request, async (node) => ({ bodyFile: await deliver(node) }));
      });
      // The backup may be from before a rotation, and know only an earlier token. A secondary copies the primary's.
      if (remoteOf(agent, session.spec)) await awaitAcls(session);
      else await admitToken(session, tokens, managementToken(agent, session.spec, session.secrets));
    },
    reconcile: (session) => session.once('tokens', () => settleTokens(session, tokens)),
    // An agent looks for its servers only as it starts. Nomad's tasks keep running meanwhile.
    disconnect: () => [{ do: 'unit', name: unitOf(agent), state: 'stopped' }],
  };
}
