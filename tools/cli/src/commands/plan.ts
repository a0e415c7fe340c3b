import { createClient } from '../api/client.ts';
import { withClusterFile } from '../cluster-file.ts';
import type { Context, Options } from '../context.ts';
import { planText } from '../views/plan.ts';

export function plan(context: Context, path: string, options: Options): Promise<void> {
  return withClusterFile(path, async ({ spec }) => {
    const client = await createClient(context, options);
    const result = await client.plan(spec);
    if (options.json) context.terminal.printJson(result);
    else context.terminal.print(planText(result.changes));
  });
}
