import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { table } from '../views/table.ts';

export async function list(context: Context, options: Options): Promise<void> {
  const { terminal } = context;
  const client = await createClient(context, options);
  const clusters = await client.clusters();
  if (options.json) return terminal.printJson({ clusters });
  if (clusters.length === 0) return terminal.note('There are no clusters.');
  const rows = clusters.map(({ name, state, createdAt }) => [name, state, createdAt]);
  terminal.print(table(['NAME', 'STATE', 'CREATED'], rows));
}
