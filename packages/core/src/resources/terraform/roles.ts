import type { Imported, Listing } from '../../model/release.ts';
import { together } from '../../model/together.ts';
import { forEach } from '../eventual-consistency.ts';
import { ownRoles, policiesOf } from '../iam/role-inventory.ts';
import type { NetworkContext } from '../network-context.ts';
import { imported, TAGS, tagsOf } from './imported.ts';

type Found = Pick<Listing, 'resources' | 'uses'>;

/** IAM returns a document URL-encoded. */
const documentIn = (stored = '{}'): unknown => JSON.parse(decodeURIComponent(stored));

/** A role's name ends with a fingerprint. */
const labelOf = (name = ''): string => name.replace(/^drover-|-\w+$/g, '');

async function roleImports(context: NetworkContext, role: string): Promise<Found> {
  const { iam } = context.aws;
  const [{ Role }, [managed, inline]] = await together([iam.GetRole({ RoleName: role }), policiesOf(context, role)]);
  const [label, boundary] = [labelOf(role), Role?.PermissionsBoundary?.PermissionsBoundaryArn];
  const policies = await forEach(inline, async (name): Promise<Imported> => {
    const policy = documentIn((await iam.GetRolePolicy({ RoleName: role, PolicyName: name })).PolicyDocument);
    return imported('aws_iam_role_policy', `${label} ${name}`, `${role}:${name}`, { role, name, policy });
  });
  const resources = [
    imported('aws_iam_role', label, role, {
      name: role,
      path: Role?.Path,
      description: Role?.Description,
      permissions_boundary: boundary,
      assume_role_policy: documentIn(Role?.AssumeRolePolicyDocument),
      tags: tagsOf(Role?.Tags),
    }),
    ...policies,
    ...managed.map((policy_arn) =>
      imported('aws_iam_role_policy_attachment', label, `${role}/${policy_arn}`, { role, policy_arn }),
    ),
  ];
  return { resources, uses: [...managed, ...(boundary ? [boundary] : [])] };
}

export async function iamImports(context: NetworkContext): Promise<Found> {
  const { roles, profiles } = await ownRoles(context);
  const found = await forEach(roles, (role) => roleImports(context, role));
  const ofProfiles = profiles.map(({ InstanceProfileName: name, Path: path, Roles }) =>
    imported(
      'aws_iam_instance_profile',
      labelOf(name),
      name,
      { name, path, role: Roles?.[0]?.RoleName },
      { ignored: TAGS },
    ),
  );
  return {
    resources: [...found.flatMap(({ resources }) => resources), ...ofProfiles],
    uses: found.flatMap(({ uses }) => uses),
  };
}
