import type * as z from 'zod';
import type { Problem } from '../../errors.ts';
import { listOf, matching, oneOf, section } from '../../model/fields/scalars.ts';

const service = matching(
  /^(\*|[A-Za-z0-9]([\w-]{0,254}[A-Za-z0-9])?)$/,
  'the name of a service',
  'Use letters, digits, _ and -, or "*" alone for every service.',
);

const intention = section({
  source: service.describe('The service that calls, or `*` for all.'),
  destination: service.describe('The service that is called, or `*` for all.'),
  action: oneOf(['allow', 'deny']).default('allow').describe('An intention that names a service outranks `*`.'),
});

export const intentionsField = listOf(intention, 0, 1000)
  .optional()
  .describe('Who may call whom through the [service mesh](job-networks.md#the-service-mesh). All else is refused.');

export type Intention = z.output<typeof intention>;

export const pairOf = ({ source, destination }: Pick<Intention, 'source' | 'destination'>): string =>
  `${source} to ${destination}`;

export function checkIntentions(intentions: readonly Intention[]): Problem[] {
  const pairs = intentions.map(pairOf);
  const hint = 'Keep one intention for each source and destination.';
  return pairs.flatMap((pair, index) =>
    pairs.indexOf(pair) < index ? [{ path: ['consul', 'intentions', index], message: `repeats ${pair}`, hint }] : [],
  );
}
