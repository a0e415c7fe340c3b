import { AwsError } from '../aws-error.ts';

/** By an id's prefix: the type in its ARN, and the code for one that does not exist. */
const PREFIXES: Readonly<Record<string, readonly [type: string, notFound: string] | undefined>> = {
  i: ['instance', 'InvalidInstanceID.NotFound'],
  vol: ['volume', 'InvalidVolume.NotFound'],
  snap: ['snapshot', 'InvalidSnapshot.NotFound'],
  ami: ['image', 'InvalidAMIID.NotFound'],
  vpc: ['vpc', 'InvalidVpcID.NotFound'],
  subnet: ['subnet', 'InvalidSubnetID.NotFound'],
  sg: ['security-group', 'InvalidGroup.NotFound'],
  rtb: ['route-table', 'InvalidRouteTableID.NotFound'],
  igw: ['internet-gateway', 'InvalidInternetGatewayID.NotFound'],
  nat: ['natgateway', 'NatGatewayNotFound'],
  eipalloc: ['elastic-ip', 'InvalidAllocationID.NotFound'],
  vpce: ['vpc-endpoint', 'InvalidVpcEndpointId.NotFound'],
  eni: ['network-interface', 'InvalidNetworkInterfaceID.NotFound'],
  dopt: ['dhcp-options', 'InvalidDhcpOptionID.NotFound'],
  key: ['key-pair', 'InvalidKeyPair.NotFound'],
};

const entryOf = (id: string) => PREFIXES[/^([a-z]+)-/.exec(id)?.[1] ?? ''];

export const typeOf = (id: string): string | undefined => entryOf(id)?.[0];

export function notFound(id: string): AwsError {
  const [type, code] = entryOf(id) ?? ['resource', 'InvalidParameterValue'];
  return new AwsError(code, `The ${type} ID '${id}' does not exist`);
}

export function existing<T>(items: ReadonlyMap<string, T>, id: string): T {
  const item = items.get(id);
  if (!item) throw notFound(id);
  return item;
}
