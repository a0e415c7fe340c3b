import { required } from '../errors.ts';
import { matchesFilter, type TokenView, type TokenWork } from '../model/tokens.ts';
import { softwareOfRole, softwareWithRoles, type SoftwareWithRoles } from '../software/with-roles.ts';
import { issuedTokens } from '../state/issued-tokens.ts';
import { HISTORY_DAYS, PARTITION } from '../state/keys.ts';
import type { Transfers } from '../state/transfers.ts';
import { recallDeclared } from './access/declared.ts';
import { linkTo, type Link, type NodeContext } from './nodes/context.ts';
import { sessionFor } from './nodes/session.ts';

async function issue(
  link: Link,
  transfers: Transfers,
  { software, roles }: SoftwareWithRoles,
  { role, seconds }: TokenWork & { action: 'issue' },
): Promise<void> {
  const { id, caller: holder } = link.operation;
  const token = await roles.issue(sessionFor(link, software), { id, role, holder, seconds });
  await issuedTokens(transfers, link.root.replyKey, id).put(software.name, token);
}

async function listOrRevoke(
  link: Link,
  { software, roles }: SoftwareWithRoles,
  work: Exclude<TokenWork, { action: 'issue' }>,
): Promise<void> {
  const session = sessionFor(link, software);
  if (!(await recallDeclared(session))) return;
  const tokens = (await roles.list(session)).filter(
    (token) => matchesFilter(token, work) && Date.parse(token.expiresAt) > session.now(),
  );
  const views = new Map<string, TokenView>(
    tokens.map(({ accessor, ...token }) => [`${token.id}#${software.name}`, { ...token, software: software.name }]),
  );
  // They are noted first, as a later run of the step no longer finds those that this one has revoked.
  const pk = PARTITION.tokens(link.operation.id);
  await link.store.table.write([...views].map(([sk, data]) => ({ pk, sk, data, keepDays: HISTORY_DAYS })));
  if (work.action === 'list' || tokens.length === 0) return;
  await roles.revoke(
    session,
    tokens.map(({ accessor }) => accessor),
  );
}

/** The software is served side by side, so that one which is down keeps no token of the others alive. */
export async function manageTokens(context: NodeContext): Promise<void> {
  const { operation, spec, progress, transfers } = context;
  const work = required(operation.options?.tokens, 'the work on tokens');
  const link = await linkTo(context);
  const all = work.action === 'issue' ? softwareOfRole(spec, work.role) : softwareWithRoles(spec);
  await progress.together(
    all.map((one) =>
      progress.once(one.software.name, () =>
        work.action === 'issue' ? issue(link, transfers, one, work) : listOrRevoke(link, one, work),
      ),
    ),
  );
}
