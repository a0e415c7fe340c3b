import { AwsError } from '../../aws/errors.ts';
import type { Pins } from '../../model/pins.ts';
import type { NodeRecord } from '../../model/records.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { membershipsOf, type Membership } from '../../plan/target-groups.ts';
import { forEach } from '../eventual-consistency.ts';
import { targetsFor } from './registrations.ts';
import { cannotBeChecked, matches, targetsIn, type TargetCalls } from './target-health.ts';

async function outageOf(elb: TargetCalls, membership: Membership, nodes: readonly NodeRecord[]): Promise<string[]> {
  const { arn, label, own } = membership;
  const wanted = targetsFor(membership, nodes);
  if (wanted.length === 0) return [];
  const found = (await targetsIn(elb, arn))?.filter((one) => wanted.some((target) => matches(one, target))) ?? [];
  if (found.some((one) => one.state === 'healthy' || one.state === 'initial' || (!own && cannotBeChecked(one))))
    return [];
  const reason = found[0]?.reason ?? 'none is registered';
  return [
    `For ${label}, the load balancer finds no node healthy (${reason}). Start what should listen, or apply the file.`,
  ];
}

/**
 * Names the target groups in which none of the nodes takes traffic. Single targets are left out, as they fail whenever a
 * job is updated. It does not throw AWS's errors, which must not keep a dead node from its repair.
 */
export async function unservedPorts(
  elb: TargetCalls,
  { spec, pins }: { readonly spec: ClusterSpec; readonly pins: Pins },
  nodes: readonly NodeRecord[],
): Promise<string[]> {
  const outages = await forEach(membershipsOf(spec, pins), (membership) =>
    outageOf(elb, membership, nodes).catch((error: unknown) => {
      if (!(error instanceof AwsError)) throw error;
      return [`The check cannot ask about ${membership.label}: ${error.message}`];
    }),
  );
  return outages.flat();
}
