import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';

export async function kubeconfig(context: Context, name: string, cluster: string, options: Options): Promise<void> {
  const client = await createClient(context, options);
  const all = new Map(Object.entries((await client.credentials(name)).kubeconfigs ?? {}));
  const config = all.get(cluster);
  if (config === undefined) {
    const hint =
      all.size > 0
        ? `It has: ${[...all.keys()].join(', ')}.`
        : 'Add one under rancher.clusters, and let its apply end.';
    throw new CliError(EXIT.badInput, `${name} has no Kubernetes cluster named ${cluster}.`, hint);
  }
  context.terminal.print(config);
}
