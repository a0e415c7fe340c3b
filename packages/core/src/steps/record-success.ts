import type { EventBridge } from '../aws/eventbridge.ts';
import type { Failure } from '../errors.ts';
import { byName } from '../model/health.ts';
import { isMaintenance } from '../model/operations.ts';
import { demandRuleName } from '../model/scaling.ts';
import { autoscales } from '../model/spec.ts';
import { healthOf, isUnwell, recordedProblems } from '../plan/health.ts';
import { maintenanceOf } from '../plan/maintenance.ts';
import { hasFullDisk } from '../plan/node-problems.ts';
import { strandedParts } from '../plan/stranded.ts';
import { isUnfinished } from '../state/current-spec.ts';
import type { StepContext } from '../workflow/worker.ts';
import { end } from './operation/end.ts';

type Problems = ReturnType<typeof recordedProblems>;

/** An operation whose only work was to mend nodes has failed if they are still unwell. */
function unmended({ operation, cluster, inventory, input }: StepContext, problems: Problems): Failure | undefined {
  const { repair } = operation.options ?? {};
  const mended = byName(repair?.mend);
  const hasChanged =
    isUnfinished(cluster.data) || inventory.nodes.some(({ enrolledBy }) => enrolledBy === operation.id);
  const left = problems.find((one) => isUnwell(one) && (repair ? mended.has(one.node.name) : !hasChanged));
  if (!left) return undefined;
  const { name } = left.node;
  return {
    code: 'NODE_UNHEALTHY',
    step: input.phase,
    node: name,
    message: `${name} is still unhealthy: ${left.reason}.`,
    hint: hasFullDisk(left)
      ? 'Free some space, or make that edit. Then apply again.'
      : `\`drover diagnose ${operation.cluster} ${name}\` shows its logs, and \`drover replace\` gives it a new instance.`,
  };
}

export async function recordSuccess(context: StepContext & { readonly eventBridge: EventBridge }): Promise<void> {
  const { operation, cluster, inventory, spec, progress, clock } = context;
  if (isMaintenance(operation.kind) || ['tokens', 'copy'].includes(operation.kind)) return end(context);
  if (operation.kind === 'scale') return end(context, operation.failure);
  if (autoscales(spec)) await context.eventBridge.EnableRule({ Name: demandRuleName(context.settings.stack) });
  const parts = strandedParts({ spec, nodes: inventory.nodes });
  const advice = parts.map(({ part, reason }) => `In ${part}, ${reason}`);
  for (const line of advice) await progress.report(line);
  // An apply finishes the rounds of a rotation that broke off, but not what comes after them.
  if (cluster.data.replacingCa ?? cluster.data.guestsDue)
    await progress.report(
      `A rotation is unfinished, and earlier secrets still work. Run \`drover rotate ${operation.cluster}\``,
    );
  // Only these look inside the nodes. After any other, the health gate has the last word.
  const record = ['apply', 'repair', 'patch'].includes(operation.kind) ? inventory.health?.data : undefined;
  const problems = recordedProblems(record, inventory.nodes);
  // A repair or a patch does not make a failed backup or renewal good.
  const failures =
    operation.kind === 'repair' || operation.kind === 'patch'
      ? maintenanceOf(cluster.data, spec, inventory.nodes, clock.now()).failures
      : [];
  const general = [...failures, ...parts.map(({ part }) => `${part} has lost its quorum.`), ...(record?.general ?? [])];
  return end(context, unmended(context, problems), { health: healthOf(general, problems, advice) });
}
