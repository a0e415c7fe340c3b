import { ifPresent, type Backend } from '../backend.ts';
import { memo } from '../memo.ts';
import { tagsFrom, type Tags } from './needs.ts';

export interface NamedPolicy {
  readonly name: string;
  readonly policy: object;
}

export interface Identity {
  readonly arn: string;
  readonly tags: Tags;
  readonly boundaryArn?: string;
  readonly trustPolicy?: object;
}

export interface Rights {
  readonly policies: NamedPolicy[];
  readonly boundary?: NamedPolicy[];
  /** Those of the role or user, which policies see as `aws:PrincipalTag`. */
  readonly tags?: Tags;
}

export interface InstanceProfile {
  readonly arn: string;
  readonly id: string;
  readonly tags: Tags;
  readonly roleArn?: string;
}

/** What moto's IAM holds, remembered until the next write to it. Roles and users go by `role/NAME` or an ARN. */
export interface Identities {
  identity(name: string): Promise<Identity | undefined>;
  rights(name: string): Promise<Rights>;
  profile(nameOrArn: string): Promise<InstanceProfile | undefined>;
  /** Forgets one role or user and the instance profiles, or with no name everything. */
  changed(name?: string): void;
}

interface Entity {
  Arn: string;
  Tags?: { Key?: string; Value?: string }[];
  PermissionsBoundary?: { PermissionsBoundaryArn?: string };
  AssumeRolePolicyDocument?: string;
  InstanceProfileId: string;
  Roles?: { Arn: string }[];
}

const parsePolicy = (text: string) =>
  JSON.parse(text.trimStart().startsWith('{') ? text : decodeURIComponent(text)) as object;
const lastPart = (name: string) => name.slice(name.lastIndexOf('/') + 1);
const kindOf = (name: string) => (/(^|:)user\//.test(name) ? 'User' : 'Role');
const shortName = (name: string) => `${kindOf(name).toLowerCase()}/${lastPart(name)}`;

export function motoIdentities(backend: Backend): Identities {
  const iam = <T>(action: string, input: Record<string, string>) => backend.query<T>('iam', action, input);
  const writes = new Map<string, number>();
  let revision = 0;
  const current = (name: string) => `${writes.get(shortName(name)) ?? 0}:${shortName(name)}`;

  const managed = memo(async (PolicyArn): Promise<NamedPolicy[]> => {
    const found = await ifPresent(iam<{ Policy: { DefaultVersionId: string } }>('GetPolicy', { PolicyArn }));
    if (!found) return [];
    const input = { PolicyArn, VersionId: found.Policy.DefaultVersionId };
    const { PolicyVersion } = await iam<{ PolicyVersion: { Document: string } }>('GetPolicyVersion', input);
    return [{ name: PolicyArn, policy: parsePolicy(PolicyVersion.Document) }];
  });

  const identities = memo(async (name): Promise<Identity | undefined> => {
    const kind = kindOf(name);
    const found = (await ifPresent(iam<Record<string, Entity>>(`Get${kind}`, { [`${kind}Name`]: lastPart(name) })))?.[
      kind
    ];
    if (!found) return undefined;
    return {
      arn: found.Arn,
      tags: tagsFrom(found.Tags),
      boundaryArn: found.PermissionsBoundary?.PermissionsBoundaryArn,
      trustPolicy: found.AssumeRolePolicyDocument ? parsePolicy(found.AssumeRolePolicyDocument) : undefined,
    };
  });

  const rights = memo(async (name): Promise<Rights> => {
    const identity = await identities(name);
    if (!identity) return { policies: [] };
    const kind = kindOf(name);
    const who = { [`${kind}Name`]: lastPart(name) };
    const { PolicyNames = [] } = await iam<{ PolicyNames?: string[] }>(`List${kind}Policies`, who);
    const attached = await iam<{ AttachedPolicies?: { PolicyArn: string }[] }>(`ListAttached${kind}Policies`, who);
    const policies = await Promise.all([
      ...(attached.AttachedPolicies ?? []).map((policy) => managed(policy.PolicyArn)),
      ...PolicyNames.map(async (PolicyName) => {
        const { PolicyDocument } = await iam<{ PolicyDocument: string }>(`Get${kind}Policy`, { ...who, PolicyName });
        return [{ name: PolicyName, policy: parsePolicy(PolicyDocument) }];
      }),
    ]);
    if (!identity.boundaryArn) return { policies: policies.flat(), tags: identity.tags };
    const boundary = await managed(identity.boundaryArn);
    return boundary.length > 0 ? { policies: policies.flat(), boundary, tags: identity.tags } : { policies: [] };
  });

  const profiles = memo(async (InstanceProfileName): Promise<InstanceProfile | undefined> => {
    const found = await ifPresent(iam<{ InstanceProfile: Entity }>('GetInstanceProfile', { InstanceProfileName }));
    if (!found) return undefined;
    const { Arn, InstanceProfileId, Roles, Tags } = found.InstanceProfile;
    return { arn: Arn, id: InstanceProfileId, tags: tagsFrom(Tags), roleArn: Roles?.[0]?.Arn };
  });

  return {
    identity: (name) => identities(current(name)),
    rights: (name) => rights(current(name)),
    profile: (name) => profiles(lastPart(name)),
    changed(name) {
      revision += 1;
      profiles.clear();
      if (name) writes.set(shortName(name), revision);
      else [managed, identities, rights].forEach((cache) => cache.clear());
    },
  };
}
