import { AwsError } from '../aws-error.ts';
import type { Tags } from '../iam/needs.ts';
import type { Params } from '../params.ts';
import { instanceHolding, natHolding } from './addresses.ts';
import { describeInterface } from './descriptions.ts';
import { typeOf } from './ids.ts';
import { pageOf, valuesAt, type Listing } from './listing.ts';
import { liveInstances, type Actions, type Ec2 } from './model.ts';
import { KINDS, type Described, type Kind } from './topology.ts';

const FILTERS: Readonly<Record<Kind, string>> = {
  vpc: 'vpc-id is-default isDefault state owner-id dhcp-options-id cidr=cidrBlock cidr-block',
  subnet: `subnet-id vpc-id state owner-id availability-zone availability-zone-id cidr-block default-for-az defaultForAz
    map-public-ip-on-launch`,
  'security-group': `group-id group-name vpc-id owner-id description=groupDescription
    ip-permission.group-id=ipPermissions.groups.groupId egress.ip-permission.group-id=ipPermissionsEgress.groups.groupId`,
  'route-table': `route-table-id vpc-id association.main=associationSet.main association.subnet-id=associationSet.subnetId
    association.route-table-association-id=associationSet.routeTableAssociationId
    route.nat-gateway-id=routeSet.natGatewayId route.gateway-id=routeSet.gatewayId`,
  'internet-gateway': 'internet-gateway-id attachment.vpc-id=attachmentSet.vpcId',
  natgateway: 'nat-gateway-id vpc-id subnet-id state',
  'elastic-ip': 'allocation-id association-id instance-id public-ip network-interface-id domain',
  'vpc-endpoint': 'vpc-endpoint-id vpc-id service-name vpc-endpoint-type vpc-endpoint-state=state',
  'network-interface': `network-interface-id subnet-id vpc-id status private-ip-address availability-zone description
    addresses.private-ip-address=privateIpAddressesSet.privateIpAddress group-id=groupSet.groupId
    attachment.instance-id=attachment.instanceId`,
  'dhcp-options': 'dhcp-options-id',
  'key-pair': 'key-pair-id key-name',
};
const TAGS: Listing = { idParameter: 'TagId', idField: 'position', filters: 'key value resource-id resource-type' };

/** The interfaces that belong to no instance. moto keeps those of what was deleted. */
export async function otherInterfaces({ topology }: Ec2): Promise<Described<'network-interface'>[]> {
  const owners = [...(await topology.list('natgateway')), ...(await topology.list('vpc-endpoint'))];
  const gone = owners
    .filter(({ state }) => state === 'deleted')
    .flatMap((owner) => [
      ...valuesAt(owner, 'natGatewayAddressSet.networkInterfaceId'),
      ...valuesAt(owner, 'networkInterfaceIdSet'),
    ]);
  return (await topology.list('network-interface')).filter(
    ({ networkInterfaceId }) => !gone.includes(networkInterfaceId),
  );
}

async function describeAddress(ec2: Ec2, address: Described<'elastic-ip'>): Promise<object> {
  const { allocationId, publicIp, tagSet } = address;
  if (await natHolding(ec2, allocationId)) return address;
  const holder = instanceHolding(ec2, allocationId);
  return {
    ...{ allocationId, publicIp, tagSet, domain: 'vpc' },
    instanceId: holder?.id,
    associationId: holder?.elasticIp?.associationId,
    networkInterfaceId: holder?.networkInterface.id,
    privateIpAddress: holder?.privateIp,
  };
}

/** moto leaves out what AWS fills in by default. */
const describeNatGateway = (gateway: Described<'natgateway'>): object => ({
  ...gateway,
  availabilityMode: 'zonal',
  connectivityType: valuesAt(gateway, 'connectivityType').includes('private') ? 'private' : 'public',
  natGatewayAddressSet: gateway.natGatewayAddressSet?.map((address, at) => ({ ...address, isPrimary: at === 0 })),
});

/** moto's resources, with what the gateway's instances add to them. */
async function itemsOf(ec2: Ec2, kind: Kind): Promise<object[]> {
  if (kind === 'network-interface')
    return [...(await otherInterfaces(ec2)), ...liveInstances(ec2).map(describeInterface)];
  if (kind === 'elastic-ip')
    return Promise.all((await ec2.topology.list(kind)).map((address) => describeAddress(ec2, address)));
  if (kind === 'natgateway') return (await ec2.topology.list(kind)).map(describeNatGateway);
  if (kind !== 'subnet') return ec2.topology.list(kind);
  return (await ec2.topology.list(kind)).map((subnet) => {
    const used = liveInstances(ec2).filter(({ subnetId }) => subnetId === subnet.subnetId).length;
    return { ...subnet, availableIpAddressCount: Number(valuesAt(subnet, 'availableIpAddressCount')[0]) - used };
  });
}

function named(params: Params, items: object[], [parameter, field, code]: readonly [string, string, string]): object[] {
  const names = params.list(parameter);
  const missing = names.find((name) => !items.some((item) => valuesAt(item, field).includes(name)));
  if (missing) throw new AwsError(code, `'${missing}' does not exist`);
  return items.filter((item) => names.length === 0 || valuesAt(item, field).some((name) => names.includes(name)));
}

const BY_NAME: Partial<Record<Kind, readonly [parameter: string, field: string, notFound: string]>> = {
  'key-pair': ['KeyName', 'keyName', 'InvalidKeyPair.NotFound'],
  'security-group': ['GroupName', 'groupName', 'InvalidGroup.NotFound'],
  'elastic-ip': ['PublicIp', 'publicIp', 'InvalidAddress.NotFound'],
};

async function allTags(ec2: Ec2): Promise<object[]> {
  const tagged: { id: string; tags: Tags }[] = [
    ...ec2.instances.values(),
    ...ec2.volumes.values(),
    ...ec2.snapshots.values(),
  ];
  for (const kind of Object.keys(KINDS) as Kind[]) {
    for (const item of await itemsOf(ec2, kind)) {
      tagged.push({ id: valuesAt(item, KINDS[kind][2]).join(), tags: (item as { tagSet?: Tags }).tagSet ?? [] });
    }
  }
  return tagged.flatMap(({ id, tags }) =>
    tags.map((tag) => ({
      ...tag,
      resourceId: id,
      resourceType: typeOf(id),
      position: `${id}/${tag.key}`,
      tagSet: [tag],
    })),
  );
}

/** Answered from what was last read from moto, whose own filters and paging have gaps. */
export function networkListings(ec2: Ec2): Actions {
  const listings = (Object.keys(KINDS) as Kind[]).map((kind): [string, Actions[string]] => {
    const [action, set, idField] = KINDS[kind];
    const idParameter = idField.replace(/^./, (letter) => letter.toUpperCase());
    const listing = { idParameter, idField, filters: FILTERS[kind], maxPage: kind === 'route-table' ? 100 : 1000 };
    return [
      action,
      async ({ params }) => {
        const [all, byName] = [await itemsOf(ec2, kind), BY_NAME[kind]];
        const { items, nextToken } = pageOf(params, listing, byName ? named(params, all, byName) : all);
        return { [set]: items, nextToken };
      },
    ];
  });
  return {
    ...Object.fromEntries(listings),
    async DescribeTags({ params }) {
      const { items, nextToken } = pageOf(params, TAGS, await allTags(ec2));
      return { tagSet: items.map((item) => ({ ...item, position: undefined, tagSet: undefined })), nextToken };
    },
  };
}
