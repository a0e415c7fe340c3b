import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { follow } from '../follow.ts';
import { failedOperation } from '../views/outcome.ts';

export async function cancel(
  context: Context,
  name: string,
  options: Options & { readonly now?: boolean },
): Promise<void> {
  const { terminal } = context;
  const client = await createClient(context, options);
  const operation = await follow(context, client, options, await client.cancel(name, options.now ?? false));
  if (options.json) terminal.printJson(operation);
  const cancelled = operation.failure?.code === 'CANCELLED';
  if (operation.state === 'failed' && !cancelled) throw failedOperation(operation, options);
  if (options.json) return;
  terminal.print(
    cancelled ? `Cancelled. ${operation.failure?.hint}` : 'The operation succeeded before it could be stopped.',
  );
}
