import type { Cluster, PolicyStatement } from '../../../model/cluster.ts';
import { TAG } from '../../../tags.ts';
import type { WorkloadRole } from '../../kit/aws-needs.ts';
import { groupsWhere } from '../../kit/groups.ts';
import { runsPlugin } from './check.ts';

/** The driver adds this tag itself. Requiring it keeps the nodes' own disks, such as the servers' state, out of reach. */
export const DRIVER_TAG = { 'ebs.csi.aws.com/cluster': 'true' };

const DESCRIBED = [
  'AvailabilityZones',
  'Instances',
  'InstanceTypes',
  'Snapshots',
  'Volumes',
  'VolumesModifications',
  'VolumeStatus',
];

/**
 * The driver reads the most IOPS from the error of a dry run, and if that is denied, caps gp3 at 16,000 without a word.
 * No real volume can have this many.
 */
const LIMITS_PROBE = {
  StringEquals: { 'aws:RequestTag/CSIVolumeName': 'IopsLimitDryRun' },
  NumericEquals: { 'ec2:VolumeIops': String(2 ** 31 - 1) },
};

const KEY_USE = ['kms:Decrypt', 'kms:GenerateDataKeyWithoutPlaintext', 'kms:CreateGrant', 'kms:DescribeKey'];

const allow = (Action: string[], Resource: string[], Condition?: PolicyStatement['Condition']): PolicyStatement => ({
  Effect: 'Allow',
  Action,
  Resource,
  ...(Condition && { Condition }),
});

const tagged = (kind: 'RequestTag' | 'ResourceTag', tags: Record<string, string>) => ({
  StringEquals: Object.fromEntries(Object.entries(tags).map(([key, value]) => [`aws:${kind}/${key}`, value])),
});

export const CONTROLLER_ROLE = 'nomad.csi';

function controllerRights(cluster: Cluster): PolicyStatement[] {
  const { partition, region, account } = cluster.aws;
  const volumes = `arn:${partition}:ec2:${region}:${account}:volume/*`;
  const instances = `arn:${partition}:ec2:${region}:${account}:instance/*`;
  const snapshots = `arn:${partition}:ec2:${region}::snapshot/*`;
  const keys = `arn:${partition}:kms:${region}:${account}:key/*`;
  const tags = { ...cluster.ownerTags, ...DRIVER_TAG };
  const owned = tagged('ResourceTag', tags);
  // A volume with one of these tags could pass for a node's own disk.
  const plain = Object.fromEntries([TAG.node, TAG.part, TAG.allow].map((key) => [`aws:RequestTag/${key}`, 'true']));
  const created = { ...tagged('RequestTag', tags), Null: plain };
  const throughEc2 = { StringLike: { 'kms:ViaService': `ec2.${region}.*` } };
  return [
    allow(
      DESCRIBED.map((kind) => `ec2:Describe${kind}`),
      ['*'],
    ),
    // The driver has no setting that would make it encrypt by default.
    allow(['ec2:CreateVolume'], [volumes], { ...created, Bool: { 'ec2:Encrypted': 'true' } }),
    allow(['ec2:CreateVolume'], [volumes], LIMITS_PROBE),
    allow(['ec2:CreateSnapshot'], [snapshots], created),
    allow(['ec2:CreateTags'], [volumes, snapshots], {
      StringEquals: { 'ec2:CreateAction': ['CreateVolume', 'CreateSnapshot'] },
    }),
    // The nodes' boundary keeps the file's own volumes from being deleted.
    allow(
      ['ec2:AttachVolume', 'ec2:DetachVolume', 'ec2:ModifyVolume', 'ec2:DeleteVolume', 'ec2:CreateSnapshot'],
      [volumes],
      owned,
    ),
    allow(['ec2:CreateVolume', 'ec2:DeleteSnapshot'], [snapshots], owned),
    allow(['ec2:AttachVolume', 'ec2:DetachVolume'], [instances], tagged('ResourceTag', cluster.ownerTags)),
    allow(KEY_USE, [keys], { ...tagged('ResourceTag', { [TAG.allow]: cluster.name }), ...throughEc2 }),
    ...(cluster.company?.keyArn ? [allow(KEY_USE, [cluster.company.keyArn], throughEc2)] : []),
  ];
}

export function csiRoles(cluster: Cluster): Record<string, WorkloadRole> {
  const { spec } = cluster;
  if (!spec.nomad.csi.ebs) return {};
  const groups = groupsWhere(spec, runsPlugin(spec));
  return { [CONTROLLER_ROLE]: { title: 'the CSI controller', groups, rights: controllerRights(cluster) } };
}
