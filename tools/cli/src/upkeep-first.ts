import type { Client } from './api/client.ts';
import type { Context } from './context.ts';
import { ApiError } from './errors.ts';

/** Returns once a repair, a scaling or other upkeep has ended, however it has. */
export async function awaitUpkeep(
  { terminal, clock }: Context,
  client: Client,
  cluster: string,
  id: string,
): Promise<void> {
  let operation = await client.operation(cluster, id);
  terminal.onInterrupt('Stopped waiting. Nothing was started.');
  terminal.note(`Waiting for operation ${id} (${operation.kind}) to end`);
  while (operation.state === 'running') {
    await clock.sleep(2000);
    operation = await client.operation(cluster, id);
  }
}

/** Makes an attempt, and makes it again after each such operation that is in its way. */
export async function afterUpkeep<T>(
  context: Context,
  client: Client,
  cluster: string,
  attempt: () => Promise<T>,
): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ApiError) || !error.problem.waitFor) throw error;
      await awaitUpkeep(context, client, cluster, error.problem.waitFor);
    }
  }
}
