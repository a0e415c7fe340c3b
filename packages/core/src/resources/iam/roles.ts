import { tolerate } from '../../aws/errors.ts';
import type { Pins } from '../../model/pins.ts';
import type { GroupSpec } from '../../model/spec.ts';
import { softwareOn } from '../../software/registry.ts';
import { change, forEach } from '../eventual-consistency.ts';
import { portableTags, type ClusterNetworkContext } from '../network-context.ts';
import { policyDocument, putRole } from './put-role.ts';
import { ownRoles, roleName, rolePath, type RoleInventory } from './role-inventory.ts';
import { assumeRights, buildWorkloadRoles, roleArn } from './workload-roles.ts';

/** By policy name. */
function inlinePolicies(context: ClusterNetworkContext, name: string, group: GroupSpec): Map<string, string> {
  const { cluster } = context;
  const policies = [
    ...softwareOn(group, cluster.spec).map(
      (software) => [software.name, software.aws.rights?.(cluster, group) ?? []] as const,
    ),
    ['workload-roles', assumeRights(cluster, name, (role) => roleArn(context, role))] as const,
    ['cluster-file', group.iam.statements] as const,
  ];
  return new Map(policies.flatMap(([policy, rights]) => (rights.length > 0 ? [[policy, policyDocument(rights)]] : [])));
}

function setPolicies(
  context: ClusterNetworkContext,
  found: RoleInventory,
  name: string,
  group: GroupSpec,
): Promise<void> {
  const { partition, nodeRights } = context.settings;
  return putRole(context, found, name, {
    title: `the nodes of group ${name}`,
    part: `groups/${name}`,
    trusts: { Principal: { Service: partition === 'aws-cn' ? 'ec2.amazonaws.com.cn' : 'ec2.amazonaws.com' } },
    managed: [...(group.ssm ? [nodeRights.agentPolicyArn] : []), ...group.iam.managedPolicies],
    inline: inlinePolicies(context, name, group),
  });
}

async function ensureProfile(context: ClusterNetworkContext, found: RoleInventory, name: string): Promise<string> {
  const { aws, settings } = context;
  const [InstanceProfileName, Path] = [roleName(context, name), rolePath(context)];
  const profile = found.profiles.find((candidate) => candidate.InstanceProfileName === InstanceProfileName);
  if (!profile) {
    await change(context, () =>
      aws.iam.CreateInstanceProfile({ InstanceProfileName, Path, Tags: portableTags(context, `groups/${name}`) }),
    );
  }
  const [held] = profile?.Roles ?? [];
  if (held?.RoleName !== InstanceProfileName) {
    if (held)
      await tolerate(
        aws.iam.RemoveRoleFromInstanceProfile({ InstanceProfileName, RoleName: held.RoleName }),
        'not-found',
      );
    await change(context, () =>
      aws.iam.AddRoleToInstanceProfile({ InstanceProfileName, RoleName: InstanceProfileName }),
    );
  }
  return `arn:${settings.partition}:iam::${settings.account}:instance-profile${Path}${InstanceProfileName}`;
}

/**
 * Each group's instance profile, if it needs one. A group that once had a role of its own keeps it, emptied of what the
 * file no longer asks for: its agents hold that role's credentials, and would lose SSM if it were deleted.
 */
export async function buildRoles(
  context: ClusterNetworkContext,
): Promise<{ profiles: Map<string, string | undefined> } & Pick<Pins, 'workloadRoles'>> {
  const found = await ownRoles(context);
  const workloadRoles = await buildWorkloadRoles(context, found);
  const profiles = await forEach(Object.entries(context.cluster.spec.groups), async ([name, group]) => {
    const asksForMore = group.iam.managedPolicies.length > 0 || inlinePolicies(context, name, group).size > 0;
    const brought = context.cluster.pins.placements[name]?.instanceProfileArn;
    if (!asksForMore && !found.roles.includes(roleName(context, name))) {
      return [name, brought ?? (group.ssm ? context.settings.nodeRights.baseProfileArn : undefined)] as const;
    }
    await setPolicies(context, found, name, group);
    return [name, brought ?? (await ensureProfile(context, found, name))] as const;
  });
  return { profiles: new Map(profiles), workloadRoles };
}
