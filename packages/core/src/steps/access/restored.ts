import type { Software } from '../../software/kit/software.ts';
import type { Link } from '../nodes/context.ts';
import { sessionFor } from '../nodes/session.ts';
import { recallDeclared, revokeWhere } from './declared.ts';

/** A snapshot holds the tokens of its time, also those that have been revoked since. Their holders ask for new ones. */
export async function revokeRestoredTokens(link: Link, software: Software): Promise<void> {
  const session = sessionFor(link, software, 'restored tokens');
  const { roles } = software.access;
  if (roles && (await recallDeclared(session))) await revokeWhere(session, roles, () => true);
}
