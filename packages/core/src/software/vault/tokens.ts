import * as z from 'zod';
import { NotYet } from '../../model/progress.ts';
import { reasonIn } from '../hashicorp/api.ts';
import type { Answer } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { read, VaultApi } from './api.ts';
import { ownTokenIn, storedTokens, tokenIn } from './names.ts';

/*
 * Operators revoke a Vault's root token, as its makers advise, and since 2.0 it takes a token to generate another. So
 * Drover keeps one of its own, which it never hands out.
 */

const created = z.object({ auth: z.object({ client_token: z.string().min(1) }) });

/** An orphan outlives the token that made it. */
export function createToken(session: Session, api: VaultApi, name: string): Promise<Answer | undefined> {
  const body = { policies: ['root'], display_name: name };
  return session.poll(`token of ${name}`, 120, async () => {
    const answers = await api.ask(`token of ${name}`, [
      { what: `create a token for ${name}`, method: 'POST', path: '/v1/auth/token/create-orphan', body },
    ]);
    return answers instanceof NotYet ? answers : answers[0];
  });
}

export async function ensureOwnToken(session: Session, api = new VaultApi(session)): Promise<void> {
  const issued = await session.issued();
  if (ownTokenIn(issued)) return;
  const answer = await createToken(session, api, 'drover');
  // A root token that expires cannot make one that does not.
  if (answer?.status === 400) return session.report(`Drover goes on with Vault's root token: ${reasonIn(answer)}`);
  await session.keepIssued(storedTokens(tokenIn(issued), read(answer, created).auth.client_token));
}
