import type { Load } from '../../software/kit/rounds.ts';
import { softwareIn } from '../../software/registry.ts';
import type { Link } from './context.ts';
import { sessionFor } from './session.ts';

/** Asks the software that schedules jobs what the nodes run. Undefined if the file has no such software. */
export async function loadOn(link: Link): Promise<Load | undefined> {
  const software = softwareIn(link.spec).find(({ rounds }) => rounds?.load);
  return software?.rounds?.load?.(sessionFor(link, software));
}
