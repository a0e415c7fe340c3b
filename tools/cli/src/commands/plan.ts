import { createClient } from '../api/client.ts';
import { withClusterFile } from '../cluster-file.ts';
import type { Context, Options } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';
import { savePlan } from '../saved-plan.ts';
import { spendingText } from '../views/cost.ts';
import { planMarkdown } from '../views/plan-markdown.ts';
import { planText } from '../views/plan.ts';

export interface PlanOptions extends Options {
  readonly upgrade?: boolean;
  readonly updateNodes?: boolean;
  readonly markdown?: boolean;
  readonly out?: string;
  readonly detailedExitCode?: boolean;
}

export function plan(context: Context, path: string, options: PlanOptions): Promise<void> {
  return withClusterFile(context, path, async ({ spec }) => {
    const client = await createClient(context, options);
    const result = await client.plan(spec, options);
    if (options.out) savePlan(options.out, result, options);
    if (options.json) context.terminal.printJson(result);
    else if (options.markdown) context.terminal.print(planMarkdown(spec.name, result));
    else context.terminal.print(planText(result.changes, result.resources) + spendingText(result));
    if (options.detailedExitCode && result.changes.length > 0) throw new CliError(EXIT.hasChanges, '');
  });
}
