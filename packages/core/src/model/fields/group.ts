import * as z from 'zod';
import { iam, ingressRule, sshPublicKey } from './access.ts';
import { autoscale } from './autoscale.ts';
import { cloudInit, command } from './cloud-init.ts';
import { exposedPort, targetGroup } from './expose.ts';
import { address, idOrName } from './network.ts';
import { boolean, integer, label, listOf, mapOf, matching, oneOf, text } from './scalars.ts';
import { share } from './share.ts';
import { tags } from './tags.ts';
import { rootVolume, volume } from './volume.ts';

export const NAMED_IMAGES = ['ubuntu-24.04', 'ubuntu-22.04', 'al2023', 'debian-13'] as const;

const image = matching(
  new RegExp(`^(${NAMED_IMAGES.join('|').replaceAll('.', '\\.')}|ami-[0-9a-f]{8,17}|\\/[\\w./-]{1,1000})$`),
  'a known image',
  `Give ${NAMED_IMAGES.join(', ')}, an AMI id, or the path of an SSM parameter that holds one.`,
);

const instanceType = matching(
  /^[a-z][a-z0-9-]{1,20}\.[a-z0-9-]{1,20}$/,
  'an instance type',
  'Give one such as m5.large.',
);

/** The fields of every group. The full schema narrows `roles`, and adds the software's own fields. */
export const groupFields = {
  count: integer().optional().describe("How many nodes; 0 is allowed. Default: the role's number, or 1."),
  autoscale: autoscale
    .optional()
    .describe('In place of `count`: a size that [follows demand](../guides/scaling.md). Never for servers.'),
  renamedFrom: label(40)
    .optional()
    .describe("The group's former name. Its volumes go to the nodes of the new name, which get new root disks."),
  disposable: boolean
    .default(false)
    .describe('With true, its root disks hold no data, so replacing or removing a node needs no flag.'),
  roles: listOf(text).default([]),
  image: image
    .default('ubuntu-24.04')
    .describe('ubuntu-24.04, ubuntu-22.04, al2023, debian-13, an AMI id, or the path of an SSM parameter.'),
  instanceType: listOf(instanceType, 1, 20)
    .optional()
    .describe("One type, or several in order of preference. Default: the role's type, or t3.medium."),
  spot: boolean.default(false).describe('Uses spot instances. Never for servers.'),
  maxUnavailable: share(1)
    .optional()
    .describe(
      'How many nodes a [round](changes.md#rounds) takes down or removes, or a percentage, rounded down to at least one. Servers go one by one. Default: `maxSurge` if that is set, 10% for Nomad clients, or 1.',
    ),
  maxSurge: share(0)
    .optional()
    .describe(
      'How many [temporary nodes](changes.md#surge) come before any is replaced, or a percentage, rounded up. Default: for Nomad clients as many as their jobs need, or 0.',
    ),
  healthCheck: command
    .optional()
    .describe(
      'A command that must [succeed on each new or changed node](in-place.md#health-checks) before the next round.',
    ),
  healthCheckTimeout: integer(1, 3600)
    .optional()
    .describe('For how many seconds `healthCheck` is tried again. Default: 120.'),
  repair: oneOf(['auto', 'manual'])
    .optional()
    .describe(
      'With auto, repair may replace a node; with manual, it does not even start a unit. Default: auto for nodes with roles, and no replacing for others.',
    ),
  rootVolume: rootVolume.prefault({}).describe('The root disk. It is always encrypted.'),
  tags: tags.default({}).describe("Tags for the group's instances and volumes, over the cluster's."),
  vpc: idOrName.optional().describe('A VPC for this group in place of `network.vpc`.'),
  subnets: listOf(idOrName, 1, 200).optional().describe('Subnets for this group in place of `network.subnets`.'),
  securityGroups: listOf(idOrName).default([]).describe("Existing security groups, by id or name, beside Drover's."),
  privateIps: listOf(address).optional().describe("A fixed address for each node, node 1's first."),
  publicIp: boolean.optional().describe('Whether nodes get a public address. Default: as the subnet says.'),
  elasticIp: boolean.default(false).describe('Gives each node an Elastic IP address.'),
  keyName: idOrName.optional().describe('An EC2 key pair for SSH.'),
  sshPublicKey: sshPublicKey.optional().describe("An OpenSSH public key for the image's default user."),
  iam: iam.prefault({}).describe('Further AWS rights. Any process on the node can use them.'),
  instanceProfile: matching(/^[\w+=,.@-]{1,128}$/, "an instance profile's name", 'Give its name, without the path.')
    .optional()
    .describe(
      "An existing [instance profile](../guides/company.md#an-existing-instance-profile) in place of Drover's.",
    ),
  ingress: listOf(ingressRule).default([]).describe('Further inbound ports.'),
  expose: mapOf(label(40), exposedPort)
    .default({})
    .describe(
      '[Ports behind a network load balancer](../guides/expose.md), by the names under which `status` lists them.',
    ),
  targetGroups: listOf(targetGroup, 0, 20)
    .default([])
    .describe('ARNs of target groups of your own, tagged `drover:allow=<cluster>`, in which to register the nodes.'),
  ssm: boolean
    .default(true)
    .describe('With false, no agent is expected: a node is ready once it runs with its volumes.'),
  cloudInit: z
    .union([z.literal('none'), cloudInit])
    .prefault({})
    .describe('What to do at first boot, or `none` for no user-data at all.'),
  volumes: mapOf(label(40), volume).default({}).describe('EBS volumes for each node, by name. Always encrypted.'),
};
