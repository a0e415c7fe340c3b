import type { Cluster } from '../model/cluster.ts';
import type { Progress } from '../model/progress.ts';
import { together } from '../model/together.ts';
import { connectElasticIps } from './ec2/elastic-ips.ts';
import { securityGroupsOf, updateInstances } from './ec2/instances.ts';
import { connectBalancers } from './elb/targets.ts';
import { ownRoles, removeRoles, roleName } from './iam/role-inventory.ts';
import { workloadRolesOf } from './iam/workload-roles.ts';
import { networkContext, type ClusterNetworkContext, type NetworkDeps } from './network-context.ts';
import { ownSecurityGroups } from './vpc/inventory.ts';
import { wantedSecurityGroups } from './vpc/rules.ts';
import { sweep, untilRemoved } from './vpc/sweep.ts';

/** Security groups and roles that the file no longer asks for can go only after the nodes have been moved off them. */
async function moveNodesAndPrune(context: ClusterNetworkContext): Promise<void> {
  const { spec, pins } = context.cluster;
  const [others, groups, iam] = await together([
    updateInstances(context),
    ownSecurityGroups(context),
    ownRoles(context),
  ]);

  const wanted = wantedSecurityGroups(context.cluster, pins.networks);
  const inUse = new Set([
    ...others.flatMap(securityGroupsOf),
    ...Object.values(pins.networks).flatMap((network) => network.securityGroupIds),
  ]);
  const securityGroups = groups.filter(
    ({ id, part, VpcId }) => !inUse.has(id) && !wanted.some((want) => want.part === part && want.vpcId === VpcId),
  );
  const kept = new Set([
    ...Object.keys(spec.groups).map((group) => roleName(context, group)),
    ...workloadRolesOf(context.cluster).map(([name]) => roleName(context, name)),
    ...others.map((instance) => instance.IamInstanceProfile?.Arn?.split('/').at(-1)),
  ]);
  const roles = iam.roles.filter((name) => !kept.has(name));
  const profiles = iam.profiles.filter((profile) => !kept.has(profile.InstanceProfileName));

  await together([
    securityGroups.length > 0 &&
      untilRemoved(context, 'unused security groups', () => sweep(context, { securityGroups })),
    roles.length + profiles.length > 0 &&
      untilRemoved(context, 'unused roles', () => removeRoles(context, { roles, profiles })),
  ]);
}

/** The part of a cluster's network that needs running nodes. Returns the Elastic IP addresses by node name. */
export async function connectNodes(
  deps: NetworkDeps,
  cluster: Cluster,
  progress: Progress,
): Promise<Record<string, string>> {
  const context = networkContext(deps, cluster, progress);
  const [addresses] = await together([
    connectElasticIps(context),
    connectBalancers(context),
    moveNodesAndPrune(context),
  ]);
  return addresses;
}
