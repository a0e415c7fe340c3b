import type { DhcpOptions, RouteTable, Tag } from '../../aws/ec2.ts';
import type { Arguments, Imported } from '../../model/release.ts';
import type { Inventory, Part } from '../vpc/inventory.ts';
import { imported, tagsOf } from './imported.ts';

const part = (type: string, found: Part<{ Tags?: Tag[] }>, given: Arguments): Imported =>
  imported(type, found.part, found.id, { ...given, tags: tagsOf(found.Tags) });

/** Routes that the user has added, to a peer for example, are not the cluster's. */
function routing(table: Part<RouteTable>): Imported[] {
  const { id, Routes = [], Associations = [] } = table;
  const outward = Routes.filter(({ NatGatewayId, GatewayId }) => NatGatewayId ?? GatewayId?.startsWith('igw-'));
  return [
    part('aws_route_table', table, { vpc_id: table.VpcId }),
    ...outward.flatMap(({ DestinationCidrBlock: block, NatGatewayId, GatewayId }) =>
      block
        ? imported('aws_route', table.part, `${id}_${block}`, {
            route_table_id: id,
            destination_cidr_block: block,
            ...(NatGatewayId ? { nat_gateway_id: NatGatewayId } : { gateway_id: GatewayId }),
          })
        : [],
    ),
    ...Associations.flatMap(({ SubnetId: subnet_id }) =>
      subnet_id
        ? imported('aws_route_table_association', table.part, `${subnet_id}/${id}`, { route_table_id: id, subnet_id })
        : [],
    ),
  ];
}

function dhcp(options: Part<DhcpOptions>, vpcs: Inventory['vpcs']): Imported[] {
  const valuesOf = (key: string) =>
    options.DhcpConfigurations?.find(({ Key }) => Key === key)?.Values?.map(({ Value }) => Value);
  return [
    part('aws_vpc_dhcp_options', options, {
      domain_name: valuesOf('domain-name')?.[0],
      domain_name_servers: valuesOf('domain-name-servers'),
    }),
    ...vpcs
      .filter(({ DhcpOptionsId }) => DhcpOptionsId === options.id)
      .map(({ id }) =>
        imported('aws_vpc_dhcp_options_association', options.part, id, { vpc_id: id, dhcp_options_id: options.id }),
      ),
  ];
}

export function networkImports(found: Inventory): Imported[] {
  return [
    ...found.vpcs.map((vpc) => part('aws_vpc', vpc, { cidr_block: vpc.CidrBlock })),
    ...found.dhcpOptions.flatMap((options) => dhcp(options, found.vpcs)),
    ...found.subnets.map((subnet) =>
      part('aws_subnet', subnet, {
        vpc_id: subnet.VpcId,
        availability_zone: subnet.AvailabilityZone,
        cidr_block: subnet.CidrBlock,
        map_public_ip_on_launch: subnet.MapPublicIpOnLaunch,
      }),
    ),
    ...found.internetGateways.map((one) => part('aws_internet_gateway', one, { vpc_id: one.Attachments?.[0]?.VpcId })),
    ...found.addresses.map((address) => part('aws_eip', address, { domain: 'vpc' })),
    ...found.addresses.flatMap(({ part, id, InstanceId, AssociationId }) =>
      InstanceId
        ? imported('aws_eip_association', part, AssociationId, { allocation_id: id, instance_id: InstanceId })
        : [],
    ),
    ...found.natGateways
      .filter(({ State }) => State === 'pending' || State === 'available')
      .map((gateway) =>
        part('aws_nat_gateway', gateway, {
          subnet_id: gateway.SubnetId,
          allocation_id: gateway.NatGatewayAddresses?.[0]?.AllocationId,
        }),
      ),
    ...found.routeTables.flatMap(routing),
  ];
}
