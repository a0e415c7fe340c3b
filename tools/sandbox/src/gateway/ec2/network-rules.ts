import { ZONES } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import type { Params } from '../params.ts';
import { instanceHolding, natHolding } from './addresses.ts';
import { valuesAt } from './listing.ts';
import { liveInstances, type Ec2 } from './model.ts';
import { otherInterfaces } from './network-listings.ts';
import { wayOut } from './reachability.ts';

const GROUP_TEXT = /^[\w .:/()#,@[\]+=&;{}!$*-]{0,255}$/;

function refuseIf(inUse: boolean, id: string): void {
  if (inUse) throw new AwsError('DependencyViolation', `resource ${id} has a dependent object`);
}

function checkGroupText(texts: readonly (string | undefined)[]): void {
  const bad = texts.find((text) => text !== undefined && !GROUP_TEXT.test(text));
  if (bad)
    throw new AwsError(
      'InvalidParameterValue',
      `'${bad}' must be under 256 characters from a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*`,
    );
}

function checkRuleDescriptions(_: Ec2, params: Params): void {
  const sources = params.items('IpPermissions').flatMap((rule) => [...rule.items('IpRanges'), ...rule.items('Groups')]);
  checkGroupText(sources.map((source) => source.text('Description')));
}

/** The subnets and security groups that some network interface is in. */
async function heldByInterfaces(ec2: Ec2): Promise<string[]> {
  const endpoints = (await ec2.topology.list('vpc-endpoint')).filter(({ state }) => state !== 'deleted');
  return [
    ...liveInstances(ec2).flatMap(({ subnetId, groupIds }) => [subnetId, ...groupIds]),
    ...(await otherInterfaces(ec2)).flatMap((card) => [card.subnetId, ...valuesAt(card, 'groupSet.groupId')]),
    ...endpoints.flatMap((endpoint) => valuesAt(endpoint, 'groupSet.groupId')),
    ...[...ec2.loadBalancers.values()].flatMap(({ subnetIds, groupIds }) => [...subnetIds, ...groupIds]),
  ];
}

async function checkUnassociated(ec2: Ec2, allocationId: string, code: string): Promise<void> {
  if (instanceHolding(ec2, allocationId) ?? (await natHolding(ec2, allocationId))) {
    throw new AwsError(code, `The address ${allocationId} is in use.`);
  }
}

/** What EC2 refuses and moto lets pass, by action. */
export const NETWORK_RULES: Readonly<Record<string, ((ec2: Ec2, params: Params) => Promise<void> | void) | undefined>> =
  {
    AuthorizeSecurityGroupIngress: checkRuleDescriptions,
    AuthorizeSecurityGroupEgress: checkRuleDescriptions,

    CreateSecurityGroup(_, params) {
      checkGroupText([params.required('GroupName'), params.required('GroupDescription')]);
      if (params.required('GroupName').startsWith('sg-'))
        throw new AwsError('InvalidParameterValue', 'Group names may not be in the format sg-*.');
    },

    CreateSubnet(_, params) {
      const zone = params.text('AvailabilityZone') ?? params.text('AvailabilityZoneId');
      if (!zone || (params.at('AvailabilityZone') && !ZONES.includes(zone))) {
        throw new AwsError(
          'InvalidParameterValue',
          `The sandbox needs a subnet's zone to be one of ${ZONES.join(', ')}.`,
        );
      }
    },

    async CreateNatGateway(ec2, params) {
      if (params.text('ConnectivityType') === 'private') return;
      await checkUnassociated(ec2, params.required('AllocationId'), 'Resource.AlreadyAssociated');
      const subnet = (await ec2.topology.list('subnet')).find(({ subnetId }) => subnetId === params.text('SubnetId'));
      if (subnet && !(await wayOut(ec2.topology)).hasGateway(subnet.vpcId)) {
        throw new AwsError('Gateway.NotAttached', `Network ${subnet.vpcId} has no Internet gateway attached`);
      }
    },

    async DeleteSecurityGroup(ec2, params) {
      const id = params.required('GroupId');
      const others = (await ec2.topology.list('security-group')).filter(({ groupId }) => groupId !== id);
      const named = ['ipPermissions', 'ipPermissionsEgress'].flatMap((rules) =>
        others.flatMap((group) => valuesAt(group, `${rules}.groups.groupId`)),
      );
      refuseIf([...named, ...(await heldByInterfaces(ec2))].includes(id), id);
    },

    async DeleteSubnet(ec2, params) {
      refuseIf((await heldByInterfaces(ec2)).includes(params.required('SubnetId')), params.required('SubnetId'));
    },

    async DetachInternetGateway(ec2, params) {
      const nats = (await ec2.topology.list('natgateway')).filter(({ state }) => state !== 'deleted');
      const mapped = [...nats, ...liveInstances(ec2).filter(({ publicIp }) => publicIp)];
      refuseIf(
        mapped.some(({ vpcId }) => vpcId === params.required('VpcId')),
        params.required('VpcId'),
      );
    },

    async DeleteVpc({ topology }, params) {
      const parts = [
        ...(await topology.list('subnet')),
        ...(await topology.list('security-group')).filter(({ groupName }) => groupName !== 'default'),
        ...(await topology.list('internet-gateway')).flatMap(({ attachmentSet }) => attachmentSet ?? []),
        ...(await topology.list('vpc-endpoint')).filter(({ state }) => state !== 'deleted'),
      ];
      refuseIf(
        parts.some(({ vpcId }) => vpcId === params.required('VpcId')),
        params.required('VpcId'),
      );
    },

    async DeleteDhcpOptions({ topology }, params) {
      const id = params.required('DhcpOptionsId');
      refuseIf(
        (await topology.list('vpc')).some(({ dhcpOptionsId }) => dhcpOptionsId === id),
        id,
      );
    },

    ReleaseAddress: (ec2, params) => checkUnassociated(ec2, params.required('AllocationId'), 'InvalidIPAddress.InUse'),
  };
