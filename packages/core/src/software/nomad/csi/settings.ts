import type * as z from 'zod';
import { absolutePath } from '../../../model/fields/linux.ts';
import {
  boolean,
  explained,
  gibibytes,
  integer,
  label,
  listOf,
  mapOf,
  matching,
  oneOf,
  section,
} from '../../../model/fields/scalars.ts';
import { datacenterName, namespaceName } from '../names.ts';

const identifier = (what: string): z.ZodType<string, unknown> =>
  matching(/^[A-Za-z0-9][\w.-]{0,62}$/, what, 'Use up to 63 letters, digits, dots, _ and -.');

const pluginJob = section({
  jobName: identifier('the name of a job').optional().describe('Default: csi-plugin-<controller or node>-<pluginId>.'),
  cpu: integer(1).default(100).describe('MHz.'),
  memory: integer(10).default(256).describe('MiB.'),
}).prefault({});

const volume = section({
  size: gibibytes.describe('GiB. It can grow, and never shrink.'),
  type: oneOf(['gp3', 'gp2', 'io1', 'io2', 'st1', 'sc1', 'standard']).default('gp3').describe('The EBS volume type.'),
  iops: integer(1).optional().describe('Provisioned IOPS: optional for gp3, required for io1 and io2.'),
  throughput: integer(1).optional().describe('MiB/s, for gp3 only.'),
  kmsKeyId: matching(/^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]{1,64}$/, "a KMS key's ARN", "Give the key's full ARN.")
    .optional()
    .describe("A KMS key whose `drover:allow` tag names this cluster. Default: the account's EBS key."),
  filesystem: oneOf(['ext4', 'xfs']).default('ext4').describe('Made when a job first mounts it.'),
  zone: matching(/^[a-z]{2,4}(-[a-z0-9]+)+$/, 'an availability zone', 'Give one such as eu-west-1a.')
    .optional()
    .describe('Default: the zone with the most clients.'),
  namespace: namespaceName.default('default').describe('The namespace whose jobs may use it.'),
  backup: boolean.default(false).describe("With true, each of the cluster's backups takes an EBS snapshot of it."),
  retain: boolean.default(true).describe('With false, it is deleted with the cluster, or when it leaves the file.'),
});

const ebsFields = {
  pluginId: identifier('the id of a plugin').default('aws-ebs').describe('The id by which volumes name the plugin.'),
  mountDir: absolutePath
    .refine(
      (path) => /^[\w./-]{2,80}$/.test(path) && !/^\/(local|alloc|secrets|dev|proc|sys)(\/|$)/.test(path),
      explained("cannot hold the plugin's socket", "Give a short, plain path outside Nomad's own, such as /csi."),
    )
    .default('/csi')
    .describe("The directory of the plugin's socket, inside its containers."),
  image: matching(
    /^([a-z0-9.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._/-]{0,200}$/,
    'an image without a tag',
    'Give the repository here, and the tag as `version`.',
  )
    .default('public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver')
    .describe("The driver's image, without a tag."),
  version: matching(/^\w[\w.-]{0,127}$/, "an image's tag", 'Give one such as v1.64.0.')
    .optional()
    .describe("The image's tag. Default: v1.64.0, pinned when the plugin is first run."),
  datacenters: listOf(datacenterName, 1).optional().describe('Where the plugin runs. Default: everywhere.'),
  allowOnServers: boolean
    .optional()
    .describe("Lets it run on clients that are also servers, where any job can then read the cluster's secrets."),
  controller: pluginJob.describe('The service job that creates and attaches volumes.'),
  node: pluginJob.describe('The system job that mounts them.'),
  detach: boolean
    .default(false)
    .describe('Does not wait for the plugin to be healthy, unless a volume has to be made.'),
  healthTimeout: integer(5, 3600).default(300).describe('Seconds to wait for the plugin to be healthy.'),
  policyOverride: boolean.default(false).describe('Overrides soft Sentinel policies.'),
  deregisterOnDestroy: boolean.default(true).describe("Stops the plugin's jobs when it is removed."),
  deregisterOnIdChange: boolean.default(true).describe('Stops the old job when one is renamed.'),
  volumes: mapOf(label(63), volume).default({}).describe('Volumes to create through Nomad, by id. Always encrypted.'),
};

export const ebsSection = section(ebsFields);

export type EbsSettings = z.output<typeof ebsSection>;
export type CsiVolume = z.output<typeof volume>;
export type PluginMode = 'controller' | 'node';

export const pluginJobName = (ebs: EbsSettings, mode: PluginMode): string =>
  ebs[mode].jobName ?? `csi-plugin-${mode}-${ebs.pluginId}`;
