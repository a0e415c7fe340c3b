import { DroverError } from '../../errors.ts';
import { softwareIn } from '../../software/registry.ts';
import { guestsOf } from '../../state/joins.ts';
import { someOf } from '../../text.ts';
import type { Link } from './context.ts';
import { sessionFor } from './session.ts';

/** A new CA cuts off every agent that Drover cannot give a certificate, so that takes the user's consent. */
export async function requireNoOutsiders(link: Link): Promise<void> {
  const { operation, owner, store, spec, progress } = link;
  if (operation.options?.consents?.includes('allow-downtime')) return;
  const known = [owner.cluster, ...(await guestsOf(store, owner.cluster)).map(({ name }) => name)];
  for (const software of softwareIn(spec)) {
    await progress.once(`outsiders in ${software.name}`, async () => {
      const members = (await software.rotation?.members?.(sessionFor(link, software))) ?? [];
      const outsiders = members.filter((name) => !known.some((cluster) => name.startsWith(`${cluster}-`)));
      if (outsiders.length === 0) return;
      throw new DroverError({
        code: 'CONSENT_NEEDED',
        message: `A new CA would cut off ${someOf(outsiders)}, which this stack does not manage, until they get its secrets.`,
        hint: 'If that is meant, run it again with --allow-downtime. Without --ca it replaces only the tokens.',
      });
    });
  }
}
