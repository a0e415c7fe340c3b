import * as ec2 from '@aws-sdk/client-ec2';

interface Plan {
  readonly name: string;
  /** The first two octets of its /16. */
  readonly prefix: string;
  /** Names by third octet. Subnets take turns among the zones. */
  readonly subnets: Record<number, string>;
}

const named = (ResourceType: ec2.ResourceType, Value: string) => ({
  TagSpecifications: [{ ResourceType, Tags: [{ Key: 'Name', Value }] }],
});

async function createVpc(client: ec2.EC2Client, zones: string[], { name, prefix, subnets }: Plan) {
  const { Vpc } = await client.send(new ec2.CreateVpcCommand({ CidrBlock: `${prefix}.0.0/16`, ...named('vpc', name) }));
  const VpcId = Vpc!.VpcId!;
  const subnetIds: Record<string, string> = {};
  const addSubnet = async (subnet: string, octet: number | string, AvailabilityZone?: string) => {
    const request = { VpcId, AvailabilityZone, CidrBlock: `${prefix}.${octet}.0/24`, ...named('subnet', subnet) };
    return (subnetIds[subnet] = (await client.send(new ec2.CreateSubnetCommand(request))).Subnet!.SubnetId!);
  };
  const route = async (ids: string[], target: object) => {
    const { RouteTableId } = (await client.send(new ec2.CreateRouteTableCommand({ VpcId }))).RouteTable!;
    await client.send(new ec2.CreateRouteCommand({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', ...target }));
    for (const SubnetId of ids) await client.send(new ec2.AssociateRouteTableCommand({ RouteTableId, SubnetId }));
  };

  const { InternetGatewayId } = (await client.send(new ec2.CreateInternetGatewayCommand({}))).InternetGateway!;
  await client.send(new ec2.AttachInternetGatewayCommand({ InternetGatewayId, VpcId }));
  const SubnetId = await addSubnet('public', 0, zones[0]);
  await route([SubnetId], { GatewayId: InternetGatewayId });
  const { AllocationId } = await client.send(new ec2.AllocateAddressCommand({ Domain: 'vpc' }));
  const { NatGatewayId } = (await client.send(new ec2.CreateNatGatewayCommand({ SubnetId, AllocationId }))).NatGateway!;
  await ec2.waitUntilNatGatewayAvailable(
    { client, minDelay: 0.2, maxDelay: 1, maxWaitTime: 300 },
    { NatGatewayIds: [NatGatewayId!] },
  );

  const inner = Object.entries(subnets).map(([octet, subnet], index) =>
    addSubnet(subnet, octet, zones[index % zones.length]),
  );
  await route(await Promise.all(inner), { NatGatewayId });
  await addSubnet('isolated', 9, zones[0]);
  const group = { VpcId, GroupName: `${name}-default`, Description: `Every machine of ${name}` };
  const { GroupId } = await client.send(new ec2.CreateSecurityGroupCommand(group));
  return { vpcId: VpcId, subnetIds, securityGroupId: GroupId! };
}

/**
 * The two VPCs that examples/node-groups.yaml refers to, with its subnets behind NAT. Each also has a subnet "public"
 * (x.x.0.0/24), which hands out no public addresses, and a subnet "isolated" (x.x.9.0/24) with no route out.
 */
export async function createCorpVpcs(config: ec2.EC2ClientConfig) {
  const client = new ec2.EC2Client(config);
  const { AvailabilityZones } = await client.send(new ec2.DescribeAvailabilityZonesCommand({}));
  const zones = AvailabilityZones!.map((zone) => zone.ZoneName!).sort();
  const [managed, lab] = await Promise.all([
    createVpc(client, zones, {
      name: 'managed',
      prefix: '10.20',
      subnets: { 1: 'subnet_1', 3: 'subnet_3', 4: 'subnet_4' },
    }),
    createVpc(client, zones, { name: 'lab', prefix: '10.30', subnets: { 1: 'Lab Subnet 1', 3: 'Lab Subnet 3' } }),
  ]);
  return { managed, lab };
}
