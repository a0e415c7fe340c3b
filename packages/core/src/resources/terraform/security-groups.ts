import type { IpPermission, SecurityGroup } from '../../aws/ec2.ts';
import type { Arguments, Imported } from '../../model/release.ts';
import type { Part } from '../vpc/inventory.ts';
import { imported, tagsOf } from './imported.ts';

interface Source {
  readonly id: string | undefined;
  readonly description: string | undefined;
  readonly given: Arguments;
}

function sourcesOf(own: string, permission: IpPermission): Source[] {
  const { IpRanges = [], Ipv6Ranges = [], PrefixListIds = [], UserIdGroupPairs = [] } = permission;
  const listed = (argument: string, id?: string, description?: string): Source => ({
    id,
    description,
    given: { [argument]: [id] },
  });
  return [
    ...IpRanges.map(({ CidrIp, Description }) => listed('cidr_blocks', CidrIp, Description)),
    ...Ipv6Ranges.map(({ CidrIpv6, Description }) => listed('ipv6_cidr_blocks', CidrIpv6, Description)),
    ...PrefixListIds.map(({ PrefixListId, Description }) => listed('prefix_list_ids', PrefixListId, Description)),
    ...UserIdGroupPairs.map(({ GroupId: id, Description: description }) =>
      id === own
        ? { id: 'self', description, given: { self: true } }
        : { id, description, given: { source_security_group_id: id } },
    ),
  ];
}

function rules(group: Part<SecurityGroup>, type: string, permissions: readonly IpPermission[] = []): Imported[] {
  return permissions.flatMap((permission) => {
    const { IpProtocol: protocol, FromPort = 0, ToPort = 0 } = permission;
    const [word, from_port, to_port] = protocol === '-1' ? ['all', 0, 0] : [protocol, FromPort, ToPort];
    return sourcesOf(group.id, permission).map(({ id, description, given }) =>
      imported(
        'aws_security_group_rule',
        `${group.part} ${type} ${word} ${from_port}`,
        [group.id, type, word, from_port, to_port, id].join('_'),
        { security_group_id: group.id, type, protocol, from_port, to_port, ...given, description },
      ),
    );
  });
}

/** Software goes on changing the inbound rules of a group that is `delegated` to it, so Terraform must not own those. */
export const securityGroupImports = (group: Part<SecurityGroup>, delegated: boolean): Imported[] => [
  imported(
    'aws_security_group',
    group.part,
    group.id,
    { name: group.GroupName, description: group.Description, vpc_id: group.VpcId, tags: tagsOf(group.Tags) },
    { ignored: ['revoke_rules_on_delete'] },
  ),
  ...rules(group, 'ingress', delegated ? [] : group.IpPermissions),
  ...rules(group, 'egress', group.IpPermissionsEgress),
];
