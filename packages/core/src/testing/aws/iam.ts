import { fail, type Backend } from './backend.ts';

export function iam({ store, page }: Backend) {
  const named = (type, field: string) => (input) =>
    store.of(type).find((one) => one[field] === input[field]) ?? fail('NoSuchEntityException');
  const [role, profile] = [named('role', 'RoleName'), named('profile', 'InstanceProfileName')];
  const listing = (list: string, type) => (input) => {
    const under = store.of(type).filter(({ Path }) => Path.startsWith(input.PathPrefix));
    return page(input, list, under, 'Marker');
  };
  const create = (type, field: string, fields) =>
    store.of(type).some((one) => one[field] === fields[field])
      ? fail('EntityAlreadyExistsException')
      : store.add(type, fields);
  const boundary = (input) => ({ PermissionsBoundary: { PermissionsBoundaryArn: input.PermissionsBoundary } });
  const without = (items, field: string, input) => items.filter((item) => item[field] !== input[field]);

  const calls = {
    ListRoles: listing('Roles', 'role'),
    CreateRole: (input) => create('role', 'RoleName', { ...input, ...boundary(input), managed: [], inline: [] }),
    GetRole: (input) => ({ Role: role(input) }),
    PutRolePermissionsBoundary: (input) => void Object.assign(role(input), boundary(input)),
    UpdateAssumeRolePolicy: (input) => void (role(input).AssumeRolePolicyDocument = input.PolicyDocument),
    DeleteRole(input) {
      const { id, managed, inline } = role(input);
      return managed.length + inline.length > 0 ? fail('DeleteConflict') : store.remove(id, 'DeleteConflict');
    },

    GetPolicy: ({ PolicyArn }) => ({ Policy: named('policy', 'Arn')({ Arn: PolicyArn }) }),
    ListAttachedRolePolicies: (input) => ({ AttachedPolicies: role(input).managed }),
    AttachRolePolicy: (input) => void role(input).managed.push({ PolicyArn: input.PolicyArn }),
    DetachRolePolicy: (input) => void (role(input).managed = without(role(input).managed, 'PolicyArn', input)),
    ListRolePolicies: (input) => ({ PolicyNames: role(input).inline.map(({ PolicyName }) => PolicyName) }),
    GetRolePolicy(input) {
      const { PolicyDocument } = role(input).inline.find(({ PolicyName }) => PolicyName === input.PolicyName);
      return { PolicyDocument: encodeURIComponent(PolicyDocument) };
    },
    PutRolePolicy: (input) => void (role(input).inline = [...without(role(input).inline, 'PolicyName', input), input]),
    DeleteRolePolicy: (input) => void (role(input).inline = without(role(input).inline, 'PolicyName', input)),

    ListInstanceProfiles: listing('InstanceProfiles', 'profile'),
    CreateInstanceProfile: (input) => create('profile', 'InstanceProfileName', { ...input, Roles: [] }),
    GetInstanceProfile: (input) => ({ InstanceProfile: profile(input) }),
    AddRoleToInstanceProfile(input) {
      if (profile(input).Roles.length > 0) fail('LimitExceededException');
      profile(input).Roles = [{ RoleName: input.RoleName, RoleId: role(input).id }];
    },
    RemoveRoleFromInstanceProfile: (input) => void (profile(input).Roles = []),
    DeleteInstanceProfile: (input) =>
      profile(input).Roles.length > 0 ? fail('DeleteConflict') : store.remove(profile(input).id),
  };
  return { calls };
}
