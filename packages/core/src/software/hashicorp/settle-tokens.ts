import * as z from 'zod';
import { counted } from '../../text.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { ManagementTokens } from '../kit/rotation.ts';
import type { Session } from '../kit/session.ts';
import type { AdminTokens } from './admin-tokens.ts';
import { ServerApi } from './api.ts';
import { hasJoined, isSecondary, remoteOf } from './joining/remote.ts';
import { managementToken } from './joining/trust.ts';
import { asIssued, heldIn, type HeldToken } from './operator-token.ts';
import { admitToken } from './own-token.ts';

const SELF: Request = { what: 'look a token up', path: '/v1/acl/token/self' };

const identified = z.object({ AccessorID: z.string() });
const created = identified.extend({ SecretID: z.string() });

async function stillWorks(api: ServerApi, { token }: HeldToken): Promise<boolean> {
  if (!token) return false;
  const answers = await api.sendWithRetry("try the operators' token", [{ ...SELF, discardBody: true }], token.SecretID);
  return answers.every(succeeded);
}

async function createToken(api: ServerApi, tokens: AdminTokens): Promise<HeldToken['token']> {
  const [answer] = await api.sendWithRetry("create the operators' token", [tokens.create("Drover's operators")]);
  return api.read(answer, created);
}

/** Neither program records who made a token, so every one that can make others counts as the leaver's. */
async function revokeOthers(api: ServerApi, tokens: AdminTokens, held: HeldToken): Promise<void> {
  const { agent, session } = api;
  const [self] = await api.sendWithRetry('own token', [SELF]);
  const kept = [api.read(self, identified).AccessorID, held.token?.AccessorID];
  const others = (await tokens.list(api)).filter(
    ({ accessor, isGlobal, mayReplicate }) =>
      !kept.includes(accessor) &&
      !(isGlobal && isSecondary(agent, session.spec)) &&
      !(mayReplicate && session.awaitsGuests),
  );
  const answers = await api.sendWithRetry(
    'revoke tokens',
    others.map(({ accessor }) => ({ what: 'revoke a token', method: 'DELETE', path: `/v1/acl/token/${accessor}` })),
  );
  const refused = answers.find((answer) => !succeeded(answer) && !/nonexistent|not found/i.test(answer.output));
  if (refused) throw api.refusal(refused);
  if (others.length > 0) await session.report(`Revoked ${counted(others.length, `${agent.title} management token`)}`);
}

/** Gives the operators a token of the cluster's generation, and revokes all that have outlived theirs. */
export async function settleTokens(session: Session, tokens: AdminTokens): Promise<void> {
  const [{ agent }, { spec, secrets }] = [tokens, session];
  const secondary = isSecondary(agent, spec);
  const generation = secondary ? secrets.storedRotation : secrets.generation;
  if (generation === undefined || hasJoined(agent, spec)) return;
  const api = new ServerApi(session, agent);
  const before = heldIn(agent, await session.issued());
  let held = before?.generation === generation ? before : { generation, settled: generation === 0 };
  if (!secondary && !(await stillWorks(api, held))) {
    held = { ...held, token: await createToken(api, tokens) };
    await session.keepIssued(asIssued(agent, held));
  }
  if (held.settled) return;
  await revokeOthers(api, tokens, held);
  // A Consul server that becomes the leader makes the token in its settings anew, so all must have restarted.
  const settled = !session.awaitsGuests && api.servers.every(({ rotation = 0 }) => rotation >= generation);
  if (settled) await session.keepIssued(asIssued(agent, { ...held, settled }));
}

export const managementTokens = (tokens: AdminTokens): ManagementTokens => ({
  async admit(session, next) {
    const { agent } = tokens;
    if (!remoteOf(agent, session.spec)) await admitToken(session, tokens, managementToken(agent, session.spec, next));
  },
  settle: (session) => settleTokens(session, tokens),
});
