import type { Progress } from '../model/progress.ts';
import { together } from '../model/together.ts';
import { BALANCER_PARTS } from '../plan/listeners.ts';
import type { Owner } from '../tags.ts';
import { ownBalancers, removeBalancers } from './elb/balancer-inventory.ts';
import { ownRoles, removeRoles } from './iam/role-inventory.ts';
import type { NetworkDeps } from './network-context.ts';
import { takeInventory, type Inventory } from './vpc/inventory.ts';
import { sweep, untilRemoved } from './vpc/sweep.ts';

const without = (parts: Inventory, ids: ReadonlySet<string>): Inventory =>
  Object.fromEntries(
    Object.entries(parts).map(([kind, some]) => [kind, some.filter(({ id }) => !ids.has(id))]),
  ) as unknown as Inventory;

/** Removes all that the network steps made for a cluster. It asks AWS what that is, and needs no file or record. */
export async function removeNetwork(
  { aws, settings, clock }: NetworkDeps,
  owner: Owner,
  progress: Progress,
): Promise<void> {
  const context = { aws, settings, clock, owner, progress };
  const removed = new Set<string>();
  // Listings lag both ways, so only one that shows nothing but what has been removed is the end.
  const removeListed = async (parts: Inventory): Promise<string[]> => {
    const ids = Object.values(parts).flatMap((some) => some.map(({ id }) => id));
    if (ids.length === 0) return [];
    if (parts.natGateways.length > 0) await progress.report('Removing NAT gateways, which takes AWS about a minute');
    const blockers = await sweep(context, parts);
    if (blockers.length > 0) return blockers;
    for (const id of ids) removed.add(id);
    return removeListed(without(await takeInventory(context), removed));
  };
  const removeParts = async (): Promise<string[]> => {
    const [balancers, parts] = await together([ownBalancers(context, BALANCER_PARTS), takeInventory(context)]);
    return [...(await removeBalancers(context, balancers)), ...(await removeListed(without(parts, removed)))];
  };
  // Apart, so that waiting for EC2 does not list the roles again: IAM may still show them, and then deny their removal.
  await together([
    untilRemoved(context, 'network', removeParts),
    untilRemoved(context, 'roles', async () => removeRoles(context, await ownRoles(context))),
  ]);
}
