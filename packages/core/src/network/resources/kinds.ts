import type { Resource, ResourceKinds } from '../../software/resources.ts';
import { clusterKey } from './cluster-key.ts';
import type { ResourceKind } from './kind.ts';
import { madeByWorkloads } from './made-by-workloads.ts';
import { privateName } from './private-name.ts';
import { publicName } from './public-name.ts';
import { subnetTags } from './subnet-tags.ts';

const KINDS: { readonly [Kind in keyof ResourceKinds]: ResourceKind<ResourceKinds[Kind]> } = {
  'private-name': privateName,
  'public-name': publicName,
  'subnet-tags': subnetTags,
  'cluster-key': clusterKey,
  'made-by-workloads': madeByWorkloads,
};

export const kindOf = (resource: Resource): ResourceKind<Resource> => KINDS[resource.kind] as ResourceKind<Resource>;
