import * as z from 'zod';
import { NotYet } from '../../model/progress.ts';
import { succeeded, type Answer, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { read, refusal, VaultApi } from './api.ts';
import { GENERATION, storedTokens } from './names.ts';
import { createToken } from './tokens.ts';

/** Every running task has a token, and each takes a call to look up. */
const AT_ONCE = 300;

const created = z.object({ auth: z.object({ client_token: z.string().min(1), accessor: z.string() }) });
const listing = z.object({ data: z.object({ keys: z.array(z.string()) }) });
const lookedUp = z.object({ data: z.object({ accessor: z.string(), policies: z.array(z.string()).nullish() }) });

const onAccessor = (verb: 'lookup' | 'revoke', accessor: string): Request => ({
  what: verb === 'lookup' ? 'look a token up' : 'revoke a token',
  method: 'POST',
  path: `/v1/auth/token/${verb}-accessor`,
  body: { accessor },
});

/** A token can expire, or go with its parent, after it was listed. */
const isGone = ({ output }: Answer): boolean => /invalid accessor|bad token|not found/i.test(output);

/** Revokes the root tokens among the next accessors after `after`. Returns the last of those, or null at the end. */
async function revokeSome(api: VaultApi, kept: readonly string[], after: string): Promise<string | null | NotYet> {
  const listed = await api.ask('accessors', [{ what: 'list its tokens', path: '/v1/auth/token/accessors?list=true' }]);
  if (listed instanceof NotYet) return listed;
  const left = read(listed[0], listing).data.keys.filter((accessor) => accessor > after && !kept.includes(accessor));
  const some = left.sort().slice(0, AT_ONCE);
  const found = await api.ask(
    'look tokens up',
    some.map((accessor) => onAccessor('lookup', accessor)),
  );
  if (found instanceof NotYet) return found;
  const roots = found
    .flatMap((answer) => (!succeeded(answer) && isGone(answer) ? [] : read(answer, lookedUp).data))
    .filter(({ policies }) => policies?.includes('root'));
  const revoked = await api.ask(
    'revoke tokens',
    roots.map(({ accessor }) => onAccessor('revoke', accessor)),
  );
  if (revoked instanceof NotYet) return revoked;
  const refused = revoked.find((answer) => !succeeded(answer) && !isGone(answer));
  if (refused) throw refusal(refused);
  return left.length > AT_ONCE ? (some.at(-1) ?? null) : null;
}

/**
 * Gives Drover and the operators new root tokens if theirs are of an earlier generation, as after a rotation or the
 * restore of an earlier backup. Every other root token is revoked, and takes its children and leases with it.
 */
export async function replaceTokens(session: Session, api = new VaultApi(session)): Promise<void> {
  const { generation } = session.secrets;
  if (!generation || (await session.issued())[GENERATION] === String(generation)) return;
  const kept = await session.once('new tokens', async () => {
    const { auth: own } = read(await createToken(session, api, 'drover'), created);
    const { auth: root } = read(await createToken(session, api, 'operators'), created);
    await session.keepIssued(storedTokens(root.client_token, own.client_token));
    return [own.accessor, root.accessor];
  });
  for (let after: string | null = '', batch = 0; after !== null; batch++) {
    const [label, from]: [string, string] = [`revoke ${batch}`, after];
    after = await session.once(label, () => session.poll(label, 120, () => revokeSome(api, kept, from)));
  }
  await session.keepIssued({ [GENERATION]: String(generation) });
  await session.report("Replaced Vault's root tokens");
}
