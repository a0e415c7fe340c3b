import * as z from 'zod';
import type { Action } from '../../model/actions.ts';
import { parseJson, succeeded, type Answer, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import type { AdminTokens } from './admin-tokens.ts';
import { httpAction, isTransient, ServerApi } from './api.ts';
import { dataDirectory } from './product.ts';

const PROBE: Request = { what: "accept Drover's token", path: '/v1/acl/tokens', discardBody: true };

const bootstrapped = z.object({ SecretID: z.string() });

/**
 * Bootstraps the ACLs again, which takes root on the leader and no token. Anyone could do so while the reset file is
 * there, so each server writes it, calls and removes it in one command.
 */
async function bootstrapAgain(api: ServerApi, { resetFile }: AdminTokens, secret: string): Promise<Answer> {
  const { agent, session } = api;
  const what = 'bootstrap its ACLs again';
  const request: Request = { what, method: 'PUT', path: '/v1/acl/bootstrap', body: { BootstrapSecret: secret } };
  const [first = { what, status: 0, output: '' }] = await api.send('reset index', [request], '');
  const index = /reset index: (\d+)/.exec(first.output)?.[1];
  if (index === undefined) return first;
  const servers = await session.reachable(api.servers.filter(({ standing }) => standing !== 'dead'));
  const tasks = servers.map((node) => {
    const path = `${dataDirectory(agent, node.spec)}/${resetFile}`;
    const file: Action = { do: 'file', path, content: index, mode: '0600', owner: agent.user };
    return { node, actions: [file, httpAction(agent, '', request), { do: 'remove', path } as const] };
  });
  const answers = (await session.run('reset', tasks)).flatMap(([, result]) => (result ? { what, ...result } : []));
  return answers.find(succeeded) ?? answers[0] ?? first;
}

/**
 * Makes the servers accept `secret` as a management token. It works without any other token, as after the restore of an
 * earlier backup, or once someone has deleted Drover's.
 */
export async function admitToken(session: Session, tokens: AdminTokens, secret: string): Promise<void> {
  const api = new ServerApi(session, tokens.agent);
  const create = tokens.createWith?.(secret);
  await session.poll('own token', 120, async () => {
    const [probe] = await api.send('try own token', [PROBE], secret);
    if (!probe || succeeded(probe)) return true;
    if (isTransient(probe)) return api.notYet(probe);
    if (create) {
      const [made] = await api.send('create own token', [create]);
      if (!made || succeeded(made)) return true;
      if (made.status !== 403) return api.notYet(made);
    }
    const answer = await bootstrapAgain(api, tokens, secret);
    const given = succeeded(answer) ? parseJson(answer.output, bootstrapped)?.SecretID : undefined;
    if (given === undefined) return api.notYet(succeeded(answer) ? probe : answer);
    if (given === secret || !create) return true;
    // An older Consul chooses the secret itself. That token goes with the others of earlier generations.
    const [made] = await api.send('create own token after the reset', [create], given);
    return !made || succeeded(made) || api.notYet(made);
  });
}
