import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { Cluster, PolicyStatement } from '../../model/cluster.ts';
import type { Pins } from '../../model/pins.ts';
import type { WorkloadRole } from '../../software/kit/aws-needs.ts';
import { softwareIn } from '../../software/registry.ts';
import { forEach } from '../eventual-consistency.ts';
import type { ClusterNetworkContext } from '../network-context.ts';
import { roleName, rolePath, type RoleInventory } from './role-inventory.ts';
import { policyDocument, putRole } from './put-role.ts';

const EXTERNAL_ID = 'sts:ExternalId';

const trustPolicy = z.object({
  Statement: z.tuple([z.object({ Condition: z.object({ StringEquals: z.object({ [EXTERNAL_ID]: z.string() }) }) })]),
});

export const workloadRolesOf = (cluster: Cluster): [string, WorkloadRole][] =>
  softwareIn(cluster.spec).flatMap(({ aws }) => Object.entries(aws.workloadRoles?.(cluster) ?? {}));

const iamArn = ({ settings }: ClusterNetworkContext, resource: string): string =>
  `arn:${settings.partition}:iam::${settings.account}:${resource}`;

export const roleArn = (context: ClusterNetworkContext, name: string): string =>
  iamArn(context, `role${rolePath(context)}${roleName(context, name)}`);

/** Lets a group's nodes assume the roles of the workloads that run there. */
export const assumeRights = (cluster: Cluster, group: string, arnOf: (role: string) => string): PolicyStatement[] =>
  workloadRolesOf(cluster)
    .filter(([, { groups }]) => groups.includes(group))
    .map(([name]) => ({ Effect: 'Allow', Action: ['sts:AssumeRole'], Resource: [arnOf(name)] }));

/** The role's trust policy is the record of its external id, so a step that died cannot have lost it. */
async function externalIdOf(context: ClusterNetworkContext, found: RoleInventory, name: string): Promise<string> {
  const RoleName = roleName(context, name);
  if (!found.roles.includes(RoleName)) return randomBytes(24).toString('hex');
  const { Role } = await context.aws.iam.GetRole({ RoleName });
  const { Statement } = trustPolicy.parse(JSON.parse(decodeURIComponent(Role?.AssumeRolePolicyDocument ?? 'null')));
  return Statement[0].Condition.StringEquals[EXTERNAL_ID];
}

export async function buildWorkloadRoles(
  context: ClusterNetworkContext,
  found: RoleInventory,
): Promise<Pins['workloadRoles']> {
  const built = await forEach(workloadRolesOf(context.cluster), async ([name, { title, rights }]) => {
    const externalId = await externalIdOf(context, found, name);
    await putRole(context, found, name, {
      title,
      part: `workloads/${name}`,
      // Naming the account keeps the policy valid while the groups' roles come and go.
      trusts: {
        Principal: { AWS: iamArn(context, 'root') },
        Condition: {
          StringEquals: { [EXTERNAL_ID]: externalId },
          ArnLike: { 'aws:PrincipalArn': iamArn(context, `role${rolePath(context)}*`) },
        },
      },
      managed: [],
      inline: new Map([[name, policyDocument(rights)]]),
    });
    return [name, { arn: roleArn(context, name), externalId }] as const;
  });
  return built.length > 0 ? Object.fromEntries(built) : undefined;
}
