import type { PlanView } from '@drover/core/contract';
import { readFileSync, writeFileSync } from 'node:fs';
import type { ChangeFlags } from './change-flags.ts';
import { CliError, EXIT, reasonOf } from './errors.ts';

/** What `plan --out` writes. The id covers the cluster file, of which the plan holds only what it shows. */
export interface SavedPlan extends PlanView {
  readonly format: 1;
  readonly upgrade: boolean;
  readonly updateNodes?: boolean;
}

export function savePlan(path: string, plan: PlanView, { upgrade = false, updateNodes }: ChangeFlags): void {
  try {
    writeFileSync(
      path,
      `${JSON.stringify({ format: 1, upgrade, updateNodes, ...plan } satisfies SavedPlan, undefined, 2)}\n`,
    );
  } catch (error) {
    throw new CliError(EXIT.badInput, `Could not write ${path}: ${reasonOf(error)}`, 'Give --out another path.');
  }
}

export function readPlan(path: string): SavedPlan {
  const hint = 'Make one with `drover plan FILE --out PLAN`.';
  let plan: Partial<SavedPlan> | null;
  try {
    plan = JSON.parse(readFileSync(path, 'utf8')) as Partial<SavedPlan> | null;
  } catch (error) {
    throw new CliError(EXIT.badInput, `Could not read the plan ${path}: ${reasonOf(error)}`, hint);
  }
  if (plan?.format === 1 && typeof plan.id === 'string' && Array.isArray(plan.changes)) return plan as SavedPlan;
  throw new CliError(EXIT.badInput, `${path} is not a saved plan.`, hint);
}
