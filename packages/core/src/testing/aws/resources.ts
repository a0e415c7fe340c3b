import { tagValue } from '../../tags.ts';
import { fail } from './backend.ts';

/** By type, which is also the start of an id: the field that holds the id, and the code for one that is unknown. */
const TYPES = {
  ami: ['ImageId', 'InvalidAMIID.NotFound'],
  classic: ['LoadBalancerName', 'AccessPointNotFoundException'],
  dopt: ['DhcpOptionsId', 'InvalidDhcpOptionID.NotFound'],
  eipalloc: ['AllocationId', 'InvalidAllocationID.NotFound'],
  eni: ['NetworkInterfaceId', 'InvalidNetworkInterfaceID.NotFound'],
  i: ['InstanceId', 'InvalidInstanceID.NotFound'],
  igw: ['InternetGatewayId', 'InvalidInternetGatewayID.NotFound'],
  instancetype: ['InstanceType', 'InvalidInstanceType'],
  key: ['KeyPairId', 'InvalidKeyPair.NotFound'],
  listener: ['ListenerArn', 'ListenerNotFoundException'],
  nat: ['NatGatewayId', 'NatGatewayNotFound'],
  nlb: ['LoadBalancerArn', 'LoadBalancerNotFoundException'],
  policy: ['Arn', 'NoSuchEntityException'],
  profile: ['InstanceProfileId', 'NoSuchEntityException'],
  role: ['RoleId', 'NoSuchEntityException'],
  rtb: ['RouteTableId', 'InvalidRouteTableID.NotFound'],
  sg: ['GroupId', 'InvalidGroup.NotFound'],
  snap: ['SnapshotId', 'InvalidSnapshot.NotFound'],
  subnet: ['SubnetId', 'InvalidSubnetID.NotFound'],
  tg: ['TargetGroupArn', 'TargetGroupNotFoundException'],
  vol: ['VolumeId', 'InvalidVolume.NotFound'],
  vpc: ['VpcId', 'InvalidVpcID.NotFound'],
  vpce: ['VpcEndpointId', 'InvalidVpcEndpointId.NotFound'],
};

export type ResourceType = keyof typeof TYPES;

const FILTERS = {
  'addresses.private-ip-address': (one) => one.PrivateIpAddresses.map(({ PrivateIpAddress }) => PrivateIpAddress),
  'group-name': (one) => one.GroupName,
  'image-id': (one) => one.ImageId,
  'instance-id': (one) => one.InstanceId,
  'instance-state-name': (one) => one.State.Name,
  'instance-type': (one) => one.InstanceType,
  'service-name': (one) => one.ServiceName,
  'snapshot-id': (one) => one.SnapshotId,
  'subnet-id': (one) => one.SubnetId,
  'tag-key': (one) => one.Tags.map(({ Key }) => Key),
  'volume-id': (one) => one.VolumeId,
  'volume-type': (one) => one.VolumeType,
  'vpc-id': (one) => one.VpcId,
};

function passes(resource, { Name, Values }) {
  if (Name.startsWith('tag:')) return Values.includes(tagValue(resource.Tags, Name.slice(4)));
  const valueOf = FILTERS[Name] ?? fail('InvalidParameterValue', `The filter '${Name}' is invalid`);
  return [valueOf(resource)].flat().some((value) => Values.includes(value));
}

/** The tags that an EC2 request gives to the resources of one type, or to its only resource. */
export const tagsIn = ({ TagSpecifications = [] }, type?: string) =>
  TagSpecifications.find(({ ResourceType }) => ResourceType === (type ?? ResourceType))?.Tags ?? [];

/** The resources of EC2, IAM and ELB, in the shape in which AWS describes them. A test may change them in place. */
export class Resources {
  readonly all = new Map();
  #count = 0;

  /** The id is a new one unless `fields` has it. */
  add(type: ResourceType, fields: object = {}) {
    const [idField] = TYPES[type];
    const id = fields[idField] ?? `${type}-${String(++this.#count).padStart(8, '0')}`;
    const resource = { Tags: [], ...fields, type, id, [idField]: id };
    this.all.set(id, resource);
    return resource;
  }

  get = (id: string) => this.all.get(id) ?? fail(TYPES[id.split('-')[0]]?.[1] ?? 'InvalidID.NotFound', id);

  of = (type: ResourceType) => [...this.all.values()].filter((resource) => resource.type === type);

  /** As in EC2, an unknown id fails the call, and a filter that matches nothing does not. */
  matching(type: ResourceType, filters = [], ids?: string[]) {
    if (filters.flatMap(({ Values }) => Values).length > 200) fail('FilterLimitExceeded');
    return (ids?.map(this.get) ?? this.of(type)).filter((resource) => filters.every((one) => passes(resource, one)));
  }

  /** Refuses, as AWS does, while another resource refers to it. Routes do not count: they turn into black holes. */
  remove(id: string, code = 'DependencyViolation') {
    this.get(id);
    const others = [...this.all.values()].filter((other) => other.id !== id && other.State !== 'deleted');
    if (others.some(({ Routes, ...fields }) => JSON.stringify(fields).includes(`"${id}"`))) fail(code);
    this.all.delete(id);
  }
}
