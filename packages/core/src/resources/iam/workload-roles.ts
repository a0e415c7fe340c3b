import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { digest } from '../../digest.ts';
import type { Cluster, PolicyStatement } from '../../model/cluster.ts';
import type { Pins } from '../../model/pins.ts';
import type { WorkloadRole } from '../../software/kit/aws-needs.ts';
import { softwareIn } from '../../software/registry.ts';
import { forEach } from '../eventual-consistency.ts';
import type { ClusterNetworkContext } from '../network-context.ts';
import { roleName, rolePath, type RoleInventory } from './role-inventory.ts';
import { policyDocument, putRole, trustDocument, type Trust } from './put-role.ts';

const EXTERNAL_ID = 'sts:ExternalId';

const trustPolicy = z.object({
  Statement: z.tuple([
    z.object({
      Sid: z.string().optional(),
      Condition: z.object({ StringEquals: z.object({ [EXTERNAL_ID]: z.string() }) }),
    }),
  ]),
});

export const workloadRolesOf = (cluster: Cluster): [string, WorkloadRole][] =>
  softwareIn(cluster.spec).flatMap(({ aws }) => Object.entries(aws.workloadRoles?.(cluster) ?? {}));

const rotationSid = ({ cluster }: ClusterNetworkContext): string =>
  `Issue${digest(cluster.rotatedBy ?? '').slice(0, 12)}`;

const iamArn = ({ settings }: ClusterNetworkContext, resource: string): string =>
  `arn:${settings.partition}:iam::${settings.account}:${resource}`;

export const roleArn = (context: ClusterNetworkContext, name: string): string =>
  iamArn(context, `role${rolePath(context)}${roleName(context, name)}`);

/** Lets a group's nodes assume the roles of the workloads that run there. */
export const assumeRights = (cluster: Cluster, group: string, arnOf: (role: string) => string): PolicyStatement[] =>
  workloadRolesOf(cluster)
    .filter(([, { groups }]) => groups.includes(group))
    .map(([name]) => ({ Effect: 'Allow', Action: ['sts:AssumeRole'], Resource: [arnOf(name)] }));

/** Naming the account keeps the policy valid while the groups' roles come and go. */
const trustOf = (context: ClusterNetworkContext, externalId: string): Trust => ({
  Sid: rotationSid(context),
  Principal: { AWS: iamArn(context, 'root') },
  Condition: {
    StringEquals: { [EXTERNAL_ID]: externalId },
    ArnLike: { 'aws:PrincipalArn': iamArn(context, `role${rolePath(context)}*`) },
  },
});

/** The trust policy is the record of the external id and of its rotation, so a step that died cannot have lost either. */
async function externalIdOf(context: ClusterNetworkContext, found: RoleInventory, name: string): Promise<string> {
  const { iam } = context.aws;
  const [RoleName, fresh] = [roleName(context, name), randomBytes(24).toString('hex')];
  if (!found.roles.includes(RoleName)) return fresh;
  const { Role } = await iam.GetRole({ RoleName });
  const [held] = trustPolicy.parse(JSON.parse(decodeURIComponent(Role?.AssumeRolePolicyDocument ?? 'null'))).Statement;
  if (!context.cluster.rotatedBy || held.Sid === rotationSid(context)) return held.Condition.StringEquals[EXTERNAL_ID];
  await iam.UpdateAssumeRolePolicy({ RoleName, PolicyDocument: trustDocument(trustOf(context, fresh)) });
  return fresh;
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
      trusts: trustOf(context, externalId),
      managed: [],
      inline: new Map([[name, policyDocument(rights)]]),
    });
    return [name, { arn: roleArn(context, name), externalId }] as const;
  });
  return built.length > 0 ? Object.fromEntries(built) : undefined;
}
