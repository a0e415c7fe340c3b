import type { Resource, ResourceKinds } from '../model/resources.ts';
import { madeByWorkloads } from './elb/made-by-workloads.ts';
import { clusterKey } from './kms/cluster-key.ts';
import { logGroup } from './logs/log-group.ts';
import type { ResourceKind } from './resource-kind.ts';
import { privateName } from './route53/private-name.ts';
import { publicName } from './route53/public-name.ts';
import { subnetTags } from './vpc/subnet-tags.ts';

const KINDS: { readonly [Kind in keyof ResourceKinds]: ResourceKind<ResourceKinds[Kind]> } = {
  'private-name': privateName,
  'public-name': publicName,
  'subnet-tags': subnetTags,
  'cluster-key': clusterKey,
  'log-group': logGroup,
  'made-by-workloads': madeByWorkloads,
};

export const kindOf = (resource: Resource): ResourceKind<Resource> => KINDS[resource.kind] as ResourceKind<Resource>;
