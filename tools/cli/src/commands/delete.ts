import { counted } from '@drover/core';
import type { ClusterView } from '@drover/core/contract';
import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { follow, startOperation } from '../follow.ts';
import { afterUpkeep } from '../upkeep-first.ts';
import { volumesOf } from '../views/cluster.ts';
import { keptText } from '../views/operation.ts';
import { failedOperation } from '../views/outcome.ts';

function warning(cluster: ClusterView, deleteVolumes: boolean): string {
  const volumes = volumesOf(cluster);
  const kept = volumes.filter((volume) => volume.retain).length;
  const fate = deleteVolumes
    ? 'and deletes every volume that was made for it, with its data'
    : `deletes ${counted(volumes.length - kept, 'volume')} and keeps ${kept}`;
  return `This terminates ${counted(cluster.nodes.length, 'node')} of ${cluster.name}, ${fate}.`;
}

export async function deleteCluster(
  context: Context,
  name: string,
  options: Options & { readonly deleteVolumes?: boolean },
): Promise<void> {
  const { terminal } = context;
  const { deleteVolumes = false } = options;
  const client = await createClient(context, options, 'Operate');
  if (!options.yes) {
    terminal.note(warning(await client.cluster(name), deleteVolumes), 'yellow');
    await terminal.confirm('This cannot be undone.', name);
  }

  const started = await afterUpkeep(context, client, name, () =>
    startOperation(context, options, name, () => client.delete(name, deleteVolumes)),
  );
  const operation = await follow(context, client, options, started);
  if (options.json) terminal.printJson(operation);
  if (operation.state === 'failed') throw failedOperation(operation, options);
  if (!options.json) terminal.print(`${name} is deleted. ${keptText(operation)}`);
}
