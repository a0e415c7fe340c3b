import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { statusText } from '../views/cluster.ts';

export async function status(context: Context, name: string, options: Options): Promise<void> {
  const client = await createClient(context, options);
  const cluster = await client.cluster(name);
  if (options.json) context.terminal.printJson(cluster);
  else context.terminal.print(statusText(cluster, options));
}
