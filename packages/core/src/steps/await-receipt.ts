import { NotYet } from '../model/progress.ts';
import type { StepContext } from '../workflow/worker.ts';

/** The cluster is not repaired meanwhile, so a client that has died must not hold it for long. */
const DEADLINE_SECONDS = 300;

/** Holds the lock, so that nothing changes the cluster between the listing and the word that its files are safe. */
export function awaitReceipt({ store, owner, operation, progress }: StepContext): Promise<void> {
  return progress.poll('receipt', DEADLINE_SECONDS, async () => {
    const [cluster, latest] = await Promise.all([
      store.cluster(owner.cluster),
      store.operation(owner.cluster, operation.id),
    ]);
    // A cancelled operation stops as its next step begins.
    if (cluster?.data.state === 'releasing' || latest?.data.cancel) return undefined;
    const message = "Nobody has confirmed that the cluster's files are written, so Drover keeps it.";
    const failure = { code: 'RELEASE_NOT_CONFIRMED', message, hint: 'Run the command again, with a new folder.' };
    return new NotYet(failure, 'Waiting for the files to be written.');
  });
}
