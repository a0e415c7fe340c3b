import { createClient } from '../api/client.ts';
import type { ChangeFlags } from '../change-flags.ts';
import type { Context, Options } from '../context.ts';
import { follow, startOperation } from '../follow.ts';
import { failedOperation } from '../views/outcome.ts';

export async function replace(
  context: Context,
  name: string,
  node: string,
  options: Options & ChangeFlags,
): Promise<void> {
  const { terminal } = context;
  const client = await createClient(context, options, 'Operate');
  if (!options.yes) await terminal.confirm(`Replace ${node}? It keeps its name and volumes, and loses its root disk.`);
  const started = await startOperation(context, options, name, () => client.replace(name, node, options));
  const operation = await follow(context, client, options, started);
  if (options.json) terminal.printJson(operation);
  if (operation.state === 'failed') throw failedOperation(operation, options);
  if (!options.json) terminal.print(`${node} is replaced.`);
}
