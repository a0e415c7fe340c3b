import type { Jump } from '../model/phases.ts';
import { softwareIn } from '../software/registry.ts';
import { declareAccess } from './access/declare.ts';
import { takesFirstBackup } from './backups/first.ts';
import type { NodeContext } from './nodes/context.ts';
import { growForJobs } from './nodes/grow-for-jobs.ts';
import { inTurn } from './nodes/in-turn.ts';
import { settleTraffic } from './nodes/traffic.ts';

export async function runWorkloads(context: NodeContext): Promise<Jump | undefined> {
  // Roles come first, so that a job which fails to start does not keep a leaver in.
  await declareAccess(context);
  const all = softwareIn(context.spec).filter((software) => software.workloads);
  try {
    await inTurn(context, all, (software, session) => software.workloads?.run(session));
  } catch (error) {
    await growForJobs(context, error);
    return 'Inspect machines';
  }
  await settleTraffic(context);
  return context.operation.kind === 'apply' && !takesFirstBackup(context) ? 'Record success' : undefined;
}
