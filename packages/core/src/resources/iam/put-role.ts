import { isDeepStrictEqual } from 'node:util';
import { together } from '../../model/together.ts';
import { change } from '../eventual-consistency.ts';
import { portableTags, type ClusterNetworkContext } from '../network-context.ts';
import { dropPolicies, policiesOf, roleName, rolePath, type RoleInventory } from './role-inventory.ts';

/** Who may assume a role. */
export interface Trust {
  readonly Sid?: string;
  readonly Principal: object;
  readonly Condition?: object;
}

interface WantedRole {
  /** Whose role it is, in words that can follow "for". */
  readonly title: string;
  readonly part: string;
  /** This is set when the role is made. */
  readonly trusts: Trust;
  readonly managed: readonly string[];
  /** The documents by policy name. */
  readonly inline: ReadonlyMap<string, string>;
}

export const policyDocument = (Statement: readonly object[]): string =>
  JSON.stringify({ Version: '2012-10-17', Statement });

export const trustDocument = (trust: Trust): string =>
  policyDocument([{ Effect: 'Allow', ...trust, Action: 'sts:AssumeRole' }]);

/** IAM returns a document URL-encoded. */
const sameDocument = (stored: string | undefined, wanted: string): boolean =>
  isDeepStrictEqual(JSON.parse(decodeURIComponent(stored ?? 'null')), JSON.parse(wanted));

/** Returns the policies that the role has. */
async function ensureRole(
  context: ClusterNetworkContext,
  found: RoleInventory,
  name: string,
  { title, part, trusts }: WantedRole,
): ReturnType<typeof policiesOf> {
  const { aws, settings } = context;
  const bounded = { RoleName: roleName(context, name), PermissionsBoundary: settings.nodeRights.boundaryArn };
  if (found.roles.includes(bounded.RoleName)) {
    const [{ Role }, policies] = await together([
      aws.iam.GetRole({ RoleName: bounded.RoleName }),
      policiesOf(context, bounded.RoleName),
    ]);
    if (Role?.PermissionsBoundary?.PermissionsBoundaryArn === bounded.PermissionsBoundary) return policies;
    const [attached, inline] = policies;
    const { guardArn, agentPolicyArn } = settings.nodeRights;
    // Between losing Drover's boundary and gaining the guard, the role must hold nothing that the file gave it.
    const unguarded = guardArn !== undefined && !attached.includes(guardArn);
    if (unguarded)
      await dropPolicies(
        context,
        bounded.RoleName,
        attached.filter((arn) => arn !== agentPolicyArn),
        inline,
      );
    await aws.iam.PutRolePermissionsBoundary(bounded);
    return unguarded ? [attached.filter((arn) => arn === agentPolicyArn), []] : policies;
  }
  await change(context, () =>
    aws.iam.CreateRole({
      ...bounded,
      Path: rolePath(context),
      Description: `For ${title} in the Drover cluster ${context.owner.cluster}`,
      AssumeRolePolicyDocument: trustDocument(trusts),
      Tags: portableTags(context, part),
    }),
  );
  return [[], []];
}

/** Makes the role under the nodes' boundary, and gives it exactly these policies. */
export async function putRole(
  context: ClusterNetworkContext,
  found: RoleInventory,
  name: string,
  wanted: WantedRole,
): Promise<void> {
  const { aws, settings } = context;
  const RoleName = roleName(context, name);
  const { guardArn } = settings.nodeRights;
  // The guard comes first, so that the role never has the file's rights without it.
  const managed = new Set([...(guardArn ? [guardArn] : []), ...wanted.managed]);
  const { inline } = wanted;
  const [attached, stored] = await ensureRole(context, found, name, wanted);
  // First, as a role has room for only so many.
  await dropPolicies(
    context,
    RoleName,
    attached.filter((arn) => !managed.has(arn)),
    stored.filter((policy) => !inline.has(policy)),
  );
  for (const PolicyArn of managed) {
    if (!attached.includes(PolicyArn)) await change(context, () => aws.iam.AttachRolePolicy({ RoleName, PolicyArn }));
  }
  for (const [PolicyName, PolicyDocument] of inline) {
    const now = stored.includes(PolicyName) ? await aws.iam.GetRolePolicy({ RoleName, PolicyName }) : undefined;
    if (sameDocument(now?.PolicyDocument, PolicyDocument)) continue;
    await change(context, () => aws.iam.PutRolePolicy({ RoleName, PolicyName, PolicyDocument }));
  }
}
