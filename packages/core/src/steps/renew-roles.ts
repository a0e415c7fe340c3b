import { hasSecretsDue } from '../plan/renewal.ts';
import { buildRoles } from '../resources/iam/roles.ts';
import { workloadRolesOf } from '../resources/iam/workload-roles.ts';
import { networkContext } from '../resources/network-context.ts';
import { isUnfinished } from '../state/current-spec.ts';
import { dataOf, type ResourceContext } from './network/resources.ts';

/** Moves a workload's rights to a role of its own, where an earlier Drover gave them to the nodes. */
export async function renewRoles(context: ResourceContext): Promise<void> {
  const { cluster, pins, store, owner, progress, spec, clock } = context;
  // Only a renewal of the secrets goes on to give the workload its role.
  if (!hasSecretsDue(spec, cluster.data, clock.now())) return;
  const data = dataOf(context);
  const lacking = workloadRolesOf(data).filter(([name]) => !pins.workloadRoles?.[name]);
  // The roles of an unfinished change may be those of another file, whose next apply makes this move too.
  if (lacking.length === 0 || isUnfinished(cluster.data)) return;
  const { workloadRoles } = await buildRoles(networkContext(context, data, progress));
  await store.savePins(owner.clusterId, { ...pins, workloadRoles });
  for (const [, { title }] of lacking)
    await progress.report(`Moved the rights of ${title} from the nodes to a role of its own`);
}
