import { IAM } from '@aws-sdk/client-iam';
import type { ClientConfig } from '../client-config.ts';
import type { ResourceType, ResourceTypes } from './deployer.ts';

interface InlinePolicy {
  PolicyName: string;
  PolicyDocument: object;
}

interface Role {
  RoleName?: string;
  Path?: string;
  AssumeRolePolicyDocument: object;
  PermissionsBoundary?: string;
  ManagedPolicyArns?: string[];
  Policies?: InlinePolicy[];
}

interface ManagedPolicy {
  ManagedPolicyName?: string;
  Path?: string;
  PolicyDocument: object;
  Roles?: string[];
}

/** Roles, policies and instance profiles, made through the gateway, which judges every call by them. */
export function iamTypes(config: ClientConfig): ResourceTypes {
  const iam = new IAM(config);

  const putPolicy = (RoleName: string, { PolicyName, PolicyDocument }: InlinePolicy) =>
    iam.putRolePolicy({ RoleName, PolicyName, PolicyDocument: JSON.stringify(PolicyDocument) });

  const role: ResourceType<Role> = async (properties, name) => {
    const { RoleName = name, Path, PermissionsBoundary, ManagedPolicyArns = [] } = properties;
    const AssumeRolePolicyDocument = JSON.stringify(properties.AssumeRolePolicyDocument);
    const created = await iam.createRole({ RoleName, Path, PermissionsBoundary, AssumeRolePolicyDocument });
    for (const PolicyArn of ManagedPolicyArns) await iam.attachRolePolicy({ RoleName, PolicyArn });

    let present: string[] = [];
    async function apply({ Policies = [] }: Role): Promise<void> {
      const wanted = Policies.map((policy) => policy.PolicyName);
      for (const PolicyName of present.filter((policy) => !wanted.includes(policy))) {
        await iam.deleteRolePolicy({ RoleName, PolicyName });
      }
      present = wanted;
      for (const policy of Policies) await putPolicy(RoleName, policy);
    }
    await apply(properties);
    return { ref: RoleName, attributes: { Arn: created.Role?.Arn ?? '' }, update: { properties: ['Policies'], apply } };
  };

  const inlinePolicy: ResourceType<InlinePolicy & { Roles: string[] }> = async (properties, name) => {
    const apply = (policy: typeof properties) => Promise.all(policy.Roles.map((role) => putPolicy(role, policy)));
    await apply(properties);
    return { ref: name, update: { properties: ['PolicyDocument'], apply } };
  };

  const managedPolicy: ResourceType<ManagedPolicy> = async (properties, name) => {
    const { ManagedPolicyName: PolicyName = name, Path, Roles = [] } = properties;
    const created = await iam.createPolicy({
      PolicyName,
      Path,
      PolicyDocument: JSON.stringify(properties.PolicyDocument),
    });
    const PolicyArn = created.Policy?.Arn ?? '';
    for (const RoleName of Roles) await iam.attachRolePolicy({ RoleName, PolicyArn });

    let VersionId = created.Policy?.DefaultVersionId;
    async function apply(changed: ManagedPolicy): Promise<void> {
      const PolicyDocument = JSON.stringify(changed.PolicyDocument);
      const { PolicyVersion } = await iam.createPolicyVersion({ PolicyArn, PolicyDocument, SetAsDefault: true });
      await iam.deletePolicyVersion({ PolicyArn, VersionId });
      VersionId = PolicyVersion?.VersionId;
    }
    return { ref: PolicyArn, attributes: { PolicyArn }, update: { properties: ['PolicyDocument'], apply } };
  };

  const profile: ResourceType<{ InstanceProfileName?: string; Path?: string; Roles: string[] }> = async (
    { InstanceProfileName: given, Path, Roles },
    name,
  ) => {
    const InstanceProfileName = given ?? name;
    const created = await iam.createInstanceProfile({ InstanceProfileName, Path });
    for (const RoleName of Roles) await iam.addRoleToInstanceProfile({ InstanceProfileName, RoleName });
    return { ref: InstanceProfileName, attributes: { Arn: created.InstanceProfile?.Arn ?? '' } };
  };

  return {
    'AWS::IAM::Role': role,
    'AWS::IAM::Policy': inlinePolicy,
    'AWS::IAM::ManagedPolicy': managedPolicy,
    'AWS::IAM::InstanceProfile': profile,
  };
}
