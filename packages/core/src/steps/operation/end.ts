import { timestamp } from '../../clock.ts';
import { TransientError, type Failure } from '../../errors.ts';
import type { ClusterRecord } from '../../model/records.ts';
import { autoscales } from '../../model/spec.ts';
import { endOperation } from '../../state/end-operation.ts';
import type { StepContext } from '../../workflow/worker.ts';

export async function end(
  { store, cluster, operation, clock, spec }: StepContext,
  failure?: Failure,
  finished?: { readonly health?: ClusterRecord['health'] },
): Promise<void> {
  const file = { groups: Object.keys(spec.groups), protects: spec.deletionProtection, autoscales: autoscales(spec) };
  if (await endOperation(store, { cluster, operation, failure, ...file, finished, at: timestamp(clock) })) return;
  throw new TransientError("The cluster's record changed while the operation was ending.");
}
