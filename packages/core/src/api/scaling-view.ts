import type { ClusterRecord } from '../model/records.ts';
import type { DemandRecord } from '../model/scaling.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { isSettled, retriesAt } from '../plan/resizes.ts';
import type { ScalingView } from './contract.ts';

export function scalingView(record: ClusterRecord, spec: ClusterSpec, demand?: DemandRecord): ScalingView | undefined {
  const groups = Object.entries(spec.groups).flatMap(([name, { autoscale, count: size }]) => {
    const failure = record.scalingFailures?.[name];
    const backOff = failure && { reason: failure.message, until: new Date(retriesAt(failure)).toISOString() };
    return autoscale ? [{ name, size, min: autoscale.min, max: autoscale.max, backOff }] : [];
  });
  if (groups.length === 0) return undefined;
  const isHeld = record.state === 'failed' && !isSettled(record);
  const notes = isHeld ? ['Scaling waits until an apply has succeeded.'] : (demand?.notes ?? []);
  return { groups, checkedAt: demand?.checkedAt, notes };
}
