import { DroverError } from '../errors.ts';
import { guestsOf } from '../state/joins.ts';
import { runOnGuest, type GuestContext } from './operation/on-guests.ts';

/**
 * A restore brings back the tokens that the guests had then, and drops those that they have now. Each guest puts that
 * right itself. A guest's trouble never fails the restore.
 */
export async function reconcileGuests(context: GuestContext): Promise<void> {
  const { store, owner, progress, operation } = context;
  if (operation.options?.part) return;
  for (const { name } of await guestsOf(store, owner.cluster)) {
    await progress.once(name, () =>
      runOnGuest(context, name, { kind: 'renew' }).catch((error: unknown) => {
        if (!(error instanceof DroverError)) throw error;
        return progress.report(`${error.message} Run \`drover rotate ${name}\`, which makes its tokens anew`);
      }),
    );
  }
}
