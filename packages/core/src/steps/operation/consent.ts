import { DroverError } from '../../errors.ts';
import type { Consent } from '../../model/change.ts';
import { goesBack } from '../../model/operations.ts';
import { breachOfProtection, missingConsent } from '../../plan/consents.ts';
import { nodeChanges } from '../../plan/node-changes.ts';
import type { Situation } from '../../plan/situation.ts';
import type { Work } from '../../plan/work.ts';
import type { StepContext } from '../../workflow/worker.ts';
import { adoptableIn } from './record-volumes.ts';

/** The plan has asked already. This stops what has come up since, such as an instance type that was changed by hand. */
export async function requireConsent(
  context: StepContext,
  situation: Situation,
  round: readonly Work[],
): Promise<void> {
  const { operation, cluster, store, wanted } = context;
  // With `autoscale` the file has said that nodes come and go, and `drover scale` has asked about root disks.
  if (operation.kind === 'scale') return;
  const { name, appliedSpecHash } = cluster.data;
  const [applied, kept] = await Promise.all([
    appliedSpecHash === undefined ? undefined : store.spec(appliedSpecHash),
    adoptableIn(context),
  ]);
  const changes = nodeChanges({ situation, applied, kept }, round);
  // A restore or a recovery deletes no volume, and takes away only what a file that never succeeded has added.
  const isRestore = goesBack(operation.kind);
  // Downtime loses no data, and a repair or a rotation has weighed it by rules of its own.
  const given: Consent[] = [...(operation.options?.consents ?? []), 'allow-downtime'];
  if (isRestore) given.push('delete-volumes');
  const isProtected = !isRestore && (cluster.data.protected ?? wanted.deletionProtection);
  const breach = isProtected ? breachOfProtection(name, changes) : undefined;
  const failure = breach ?? missingConsent(changes, given);
  if (!failure) return;
  const cause = changes.find(({ needs, emptiesGroup }) => emptiesGroup ?? needs?.some((need) => !given.includes(need)));
  throw new DroverError({
    ...failure,
    node: cause?.name.replace(/\/.*/, ''),
    message: `${failure.message} The plan did not show that: ${cause?.reason}.`,
  });
}
