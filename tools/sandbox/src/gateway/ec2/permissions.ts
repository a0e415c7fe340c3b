import { arnOf, REGION } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import { conditions, requestTags, resourceTags, type Need, type Tags } from '../iam/needs.ts';
import type { Params } from '../params.ts';
import type { ConditionValues } from '../types.ts';
import { notFound, typeOf } from './ids.ts';
import { IMAGES } from './images.ts';
import { valuesAt } from './listing.ts';
import { liveInstances, type Ec2 } from './model.ts';
import { instanceWithProfile } from './profiles.ts';
import { tagsAtCreation, tagsIn } from './tags.ts';
import { KINDS, type Kind } from './topology.ts';

/** The type of resource that a call creates. */
export const CREATES: Readonly<Record<string, string | undefined>> = {
  AllocateAddress: 'elastic-ip',
  AuthorizeSecurityGroupEgress: 'security-group-rule',
  AuthorizeSecurityGroupIngress: 'security-group-rule',
  CreateDhcpOptions: 'dhcp-options',
  CopySnapshot: 'snapshot',
  CreateInternetGateway: 'internet-gateway',
  CreateKeyPair: 'key-pair',
  CreateNatGateway: 'natgateway',
  CreateNetworkInterface: 'network-interface',
  CreateRouteTable: 'route-table',
  CreateSecurityGroup: 'security-group',
  CreateSnapshot: 'snapshot',
  CreateSubnet: 'subnet',
  CreateVolume: 'volume',
  CreateVpc: 'vpc',
  CreateVpcEndpoint: 'vpc-endpoint',
  ImportKeyPair: 'key-pair',
};

/** One of the gateway's own resources, whose tags moto does not hold. */
export function ownResource(ec2: Ec2, id: string): { tags: Tags } | undefined {
  if (typeOf(id) !== 'network-interface') return ec2.instances.get(id) ?? ec2.volumes.get(id) ?? ec2.snapshots.get(id);
  return liveInstances(ec2).find(({ networkInterface }) => networkInterface.id === id)?.networkInterface;
}

export async function findResource(ec2: Ec2, id: string): Promise<{ tags: Tags; vpcId?: string }> {
  const own = ownResource(ec2, id) ?? (IMAGES.some((image) => image.id === id) ? { tags: [] } : undefined);
  if (own) return { tags: own.tags };
  const kind = (typeOf(id) ?? '') as Kind;
  const items = kind in KINDS ? await ec2.topology.list(kind) : [];
  const found = items.find((item) => valuesAt(item, KINDS[kind][2])[0] === id);
  if (!found) throw notFound(id);
  return {
    tags: (found.tagSet ?? []).map(({ key, value = '' }) => ({ key, value })),
    vpcId: valuesAt(found, 'vpcId')[0],
  };
}

function ec2Arn(type: string, id: string): string {
  return type === 'image' || type === 'snapshot'
    ? `arn:aws:ec2:${REGION}::${type}/${id}`
    : arnOf('ec2', `${type}/${id}`);
}

const unlessMissing = (error: unknown): undefined => {
  if (error instanceof AwsError && error.code.endsWith('NotFound')) return undefined;
  throw error;
};

/** EC2 asks IAM first, and what it cannot see has no tags. So a right that rests on a tag is denied, not NotFound. */
export async function needOn(ec2: Ec2, action: string, id: string, more: ConditionValues = {}): Promise<Need> {
  const found = ec2.lag?.lags('tags', id) ? undefined : await findResource(ec2, id).catch(unlessMissing);
  const { tags = [], vpcId } = found ?? {};
  const context = {
    ...resourceTags(tags, 'ec2:ResourceTag'),
    ...conditions({ 'ec2:Region': REGION, 'ec2:Vpc': vpcId && ec2Arn('vpc', vpcId) }),
    ...more,
  };
  return { action: `ec2:${action}`, resource: ec2Arn(typeOf(id) ?? '', id), context, missing: !found };
}

/** The permissions to create a resource, and to tag it in the same call. */
export function needsToCreate(action: string, type: string, params: Params, more: ConditionValues = {}): Need[] {
  const tags = tagsAtCreation(params, type);
  const [resource, context] = [ec2Arn(type, '*'), { ...requestTags(tags), 'ec2:Region': REGION, ...more }];
  const tagging = { action: 'ec2:CreateTags', resource, context: { ...context, 'ec2:CreateAction': action } };
  if (type === 'security-group-rule' && tags.length === 0) return [];
  return [{ action: `ec2:${action}`, resource, context }, ...(tags.length > 0 ? [tagging] : [])];
}

async function associated(ec2: Ec2, associationId: string): Promise<string[]> {
  for (const table of await ec2.topology.list('route-table')) {
    const found = table.associationSet?.find((entry) => entry.routeTableAssociationId === associationId);
    if (found) return [table.routeTableId, ...(found.subnetId ? [found.subnetId] : [])];
  }
  const holder = liveInstances(ec2).find(({ elasticIp }) => elasticIp?.associationId === associationId);
  if (holder?.elasticIp) return [holder.elasticIp.allocationId, holder.networkInterface.id];
  throw new AwsError('InvalidAssociationID.NotFound', `The association ID '${associationId}' does not exist`);
}

/** The existing resources that a call acts on. A route's target is not among them. */
export async function idsIn(ec2: Ec2, action: string, params: Params): Promise<string[]> {
  if (/^(Create|Replace|Delete)Route$/.test(action)) return [params.required('RouteTableId')];
  if (/^Disassociate(RouteTable|Address)$/.test(action)) return associated(ec2, params.required('AssociationId'));
  if (/^(Disassociate|Replace)IamInstanceProfile/.test(action))
    return [instanceWithProfile(ec2, params.required('AssociationId')).id];
  const names = params.names().filter((name) => name.endsWith('Id') && name !== 'KmsKeyId');
  const ids = names.flatMap((name) => params.list(name)).filter(typeOf);
  // DetachVolume is judged on the instance too, whether or not the call names it.
  const holder = action === 'DetachVolume' && ec2.volumes.get(params.required('VolumeId'))?.attachment?.instance.id;
  return [...new Set(holder ? [...ids, holder] : ids)];
}

function volumeConditions(params: Params): ConditionValues {
  return conditions({
    'ec2:Encrypted': params.flag('Encrypted') ?? false,
    'ec2:VolumeType': params.text('VolumeType') ?? 'gp2',
    'ec2:VolumeSize': params.text('Size'),
    'ec2:VolumeIops': params.text('Iops'),
    'ec2:AvailabilityZone': params.text('AvailabilityZone'),
  });
}

/** For every call but RunInstances, whose resources depend on defaults. */
export async function needsOf(ec2: Ec2, action: string, params: Params): Promise<Need[]> {
  const takesResource = /^Describe(Vpc|Instance)Attribute$/.test(action);
  if (action.startsWith('Describe') && !takesResource) return [{ action: `ec2:${action}`, resource: '*' }];
  const context = action.endsWith('Tags') ? requestTags(tagsIn(params)) : {};
  const ids = await idsIn(ec2, action, params).catch(unlessMissing);
  if (!ids) return [{ action: `ec2:${action}`, resource: arnOf('ec2', '*/*'), missing: true }];
  const needs = await Promise.all(ids.map((id) => needOn(ec2, action, id, context)));
  const type = CREATES[action];
  if (type) needs.push(...needsToCreate(action, type, params, type === 'volume' ? volumeConditions(params) : {}));
  return needs.length > 0 ? needs : [{ action: `ec2:${action}`, resource: '*' }];
}
