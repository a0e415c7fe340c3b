import { tolerate } from '../aws/errors.ts';
import { ownTargetGroups, usersTargetGroups } from '../resources/elb/registrations.ts';
import { deregister, type TargetCalls } from '../resources/elb/target-health.ts';
import { targetsLeaving } from '../resources/elb/withdraw.ts';
import type { Store } from '../state/store.ts';

/**
 * Starts to drain the spot instances that EC2 is taking back. It takes no lock, as the two minutes also run out for a
 * cluster that is busy, or whose nodes are not repaired.
 */
export async function withdrawDoomed(
  { store, elb }: { readonly store: Store; readonly elb: TargetCalls },
  name: string,
  warned: ReadonlySet<string>,
): Promise<void> {
  const clusterId = warned.size > 0 ? (await store.cluster(name))?.data.id : undefined;
  if (!clusterId) return;
  const [pins, users] = await Promise.all([store.pins(clusterId), usersTargetGroups({ store, owner: { clusterId } })]);
  // The instances of a released cluster of this name still have its tags.
  const { nodes } = await store.inventory(clusterId);
  const doomed = new Set(nodes.flatMap(({ instanceId = '' }) => (warned.has(instanceId) ? instanceId : [])));
  for (const arn of [...ownTargetGroups(pins), ...users])
    await tolerate(deregister(elb, arn, await targetsLeaving(elb, arn, doomed, doomed)), 'denied');
}
