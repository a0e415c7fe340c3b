import type { ClusterView, OperationDetail, PlanView } from '@drover/core/contract';
import type { ClusterSpec } from '@drover/core/model';
import { createClient, type Client } from '../api/client.ts';
import { requireFlags, type ChangeFlags } from '../change-flags.ts';
import { withClusterFile } from '../cluster-file.ts';
import type { Context, Options } from '../context.ts';
import { follow, startOperation } from '../follow.ts';
import { readPlan } from '../saved-plan.ts';
import { afterUpkeep, awaitUpkeep } from '../upkeep-first.ts';
import { summaryText } from '../views/cluster.ts';
import { spendingText } from '../views/cost.ts';
import { keptText } from '../views/operation.ts';
import { failedOperation } from '../views/outcome.ts';
import { planText } from '../views/plan.ts';

/** A plan that is made while Drover's own operation runs would show that operation's work as well. */
async function settledPlan(context: Context, client: Client, spec: ClusterSpec, flags: ChangeFlags): Promise<PlanView> {
  const plan = await client.plan(spec, flags);
  if (!plan.waitFor) return plan;
  await awaitUpkeep(context, client, spec.name, plan.waitFor);
  return settledPlan(context, client, spec, flags);
}

export function apply(
  context: Context,
  path: string,
  given: Options & ChangeFlags & { readonly plan?: string },
): Promise<void> {
  const { terminal } = context;
  const saved = given.plan === undefined ? undefined : readPlan(given.plan);
  // Whoever saved the plan has seen it.
  const options = saved ? { ...given, upgrade: saved.upgrade, updateNodes: saved.updateNodes, yes: true } : given;
  return withClusterFile(context, path, async ({ spec }) => {
    const client = await createClient(context, options, 'Operate');
    return afterUpkeep(context, client, spec.name, () => planAndApply(client, spec));
  });

  async function planAndApply(client: Client, spec: ClusterSpec): Promise<void> {
    const plan: PlanView = saved ?? (await settledPlan(context, client, spec, options));
    const { id: planId, changes } = plan;
    const show = (cluster: ClusterView, operation?: OperationDetail): void =>
      options.json
        ? terminal.printJson({ changes, operation, cluster })
        : terminal.print(summaryText(cluster, options));

    terminal.note(`${planText(changes, plan.resources)}${spendingText(plan)}\n`);
    if (changes.length === 0 && !saved) {
      const cluster = await client.cluster(spec.name);
      if (cluster.state === 'ready') return show(cluster);
      terminal.note(`${spec.name} is ${cluster.state}, so apply carries on from where it is.`);
    }
    requireFlags(changes, options);
    if (!options.yes) await terminal.confirm(`Apply this to ${spec.name}?`);

    const started = await startOperation(context, options, spec.name, () => client.apply(spec, planId, options));
    const operation = await follow(context, client, options, started);
    if (operation.kept?.length) terminal.note(keptText(operation));
    if (operation.state === 'succeeded') return show(await client.cluster(spec.name), operation);
    if (options.json) terminal.printJson({ changes, operation });
    throw failedOperation(operation, options, path);
  }
}
