import type { ClusterView, OperationDetail } from '@drover/core/api/contract';
import { createClient } from '../api/client.ts';
import { withClusterFile } from '../cluster-file.ts';
import type { Context, Options } from '../context.ts';
import { follow, startOperation } from '../follow.ts';
import { summaryText } from '../views/cluster.ts';
import { failedOperation } from '../views/outcome.ts';
import { planText } from '../views/plan.ts';

export function apply(context: Context, path: string, options: Options): Promise<void> {
  const { terminal } = context;
  return withClusterFile(path, async ({ spec }) => {
    const client = await createClient(context, options);
    const { id: planId, changes } = await client.plan(spec);
    const show = (cluster: ClusterView, operation?: OperationDetail): void =>
      options.json
        ? terminal.printJson({ changes, operation, cluster })
        : terminal.print(summaryText(cluster, options));

    terminal.note(`${planText(changes)}\n`);
    if (changes.length === 0) {
      const cluster = await client.cluster(spec.name);
      if (cluster.state === 'ready') return show(cluster);
      terminal.note(`${spec.name} is ${cluster.state}, so apply carries on from where it is.`);
    }
    if (!options.yes) await terminal.confirm(`Apply this to ${spec.name}?`);

    const started = await startOperation(context, options, spec.name, () => client.apply(spec, planId));
    const operation = await follow(context, client, options, started);
    if (operation.state === 'succeeded') return show(await client.cluster(spec.name), operation);
    if (options.json) terminal.printJson({ changes, operation });
    throw failedOperation(operation, options, path);
  });
}
