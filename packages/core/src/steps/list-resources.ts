import type { Imported } from '../model/release.ts';
import { together } from '../model/together.ts';
import { usersTargetGroups } from '../resources/elb/registrations.ts';
import { kindOf } from '../resources/resource-kinds.ts';
import { elbImports } from '../resources/terraform/balancers.ts';
import { machineImports } from '../resources/terraform/machines.ts';
import { networkImports } from '../resources/terraform/network.ts';
import { iamImports } from '../resources/terraform/roles.ts';
import { securityGroupImports } from '../resources/terraform/security-groups.ts';
import { takeInventory } from '../resources/vpc/inventory.ts';
import { softwareIn } from '../software/registry.ts';
import { counted } from '../text.ts';
import { contextOf, type ResourceContext } from './network/resources.ts';

const order = ({ type, label, id }: Imported): string => `${type} ${label} ${id}`;

/** Asks AWS for all that the cluster has, as a deletion would. It changes nothing there. */
export async function listResources(context: ResourceContext): Promise<void> {
  const { store, owner, operation, inventory, pins, progress } = context;
  if (context.cluster.data.state === 'releasing') return;
  // The API may have handed this listing out already.
  if ((await store.listing(owner.clusterId))?.operation === operation.id) return;
  const scope = contextOf(context);
  const kept = (await store.keptVolumes()).filter(({ clusterId }) => clusterId === owner.clusterId);
  const [network, machines, iam, balancers] = await together([
    takeInventory(scope),
    machineImports(scope, [...kept, ...inventory.volumes]),
    iamImports(scope),
    usersTargetGroups(context).then((arns) => elbImports(scope, arns)),
  ]);
  const delegated = softwareIn(context.spec).flatMap(({ aws }) => aws.delegatedGroups?.(scope.cluster) ?? []);
  const isDelegated = (part: string): boolean => delegated.some(({ name }) => part.startsWith(`${name}/`));
  const resources = [
    ...networkImports(network),
    ...network.securityGroups.flatMap((group) => securityGroupImports(group, isDelegated(group.part))),
    ...machines.resources,
    ...iam.resources,
    ...balancers,
  ];
  for (const { wanted } of Object.values(pins.resources ?? {}))
    resources.push(...(await kindOf(wanted).imports(scope, wanted)));

  await store.saveListing(owner.clusterId, {
    operation: operation.id,
    resources: resources.sort((a, b) => order(a).localeCompare(order(b), 'en', { numeric: true })),
    uses: [...new Set([...machines.uses, ...iam.uses])].sort(),
    adoptedVolumes: machines.adoptedVolumes,
  });
  await progress.report(`Found ${counted(resources.length, 'resource')}`);
}
