import * as z from 'zod';
import type { HeldToken, RoleAccess } from '../../software/kit/role-access.ts';
import type { Records, Session } from '../../software/kit/session.ts';

const RECORD = 'access';

const declared = z.object({
  /** The longest that a token may last, in seconds, by role. */
  lifetimes: z.record(z.string(), z.number()),
  /** A fingerprint of the sign-in's settings. */
  signIn: z.string().optional(),
});

/** What a piece of software may hold of `access`. A restore rewinds this record along with the software's state. */
export type Declared = z.output<typeof declared>;

export const recallDeclared = (records: Records): Promise<Declared | undefined> => records.recall(RECORD, declared);

export const recordDeclared = (records: Records, value: Declared): Promise<void> =>
  records.record(RECORD, Object.keys(value.lifetimes).length > 0 ? value : undefined);

export async function revokeWhere(
  session: Session,
  roles: RoleAccess,
  isDue: (token: HeldToken) => boolean,
): Promise<void> {
  await session.once('revoked', async () => {
    const due = (await roles.list(session)).filter(isDue);
    if (due.length === 0) return;
    await roles.revoke(
      session,
      due.map(({ accessor }) => accessor),
    );
  });
}
