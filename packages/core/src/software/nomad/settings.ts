import * as z from 'zod';
import { includedText } from '../../model/fields/included-text.ts';
import {
  boolean,
  explained,
  integer,
  label,
  listOf,
  mapOf,
  matching,
  section,
  text,
  versionText,
} from '../../model/fields/scalars.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import { nomadFederation, nomadJoin } from '../hashicorp/joining/fields.ts';
import { tokenFileField } from '../hashicorp/token-field.ts';
import { extraConfig } from '../kit/extra-config.ts';
import { ebsSection } from './csi/settings.ts';
import { imageFields } from './images/settings.ts';
import { datacenterName, namespaceName, poolName } from './names.ts';

const meta = mapOf(
  matching(/^[A-Za-z_][\w-]{0,127}(\.[\w-]{1,127}){0,9}$/, 'a meta key', 'Use letters, digits, _, - and inner dots.'),
  text,
);

const description = matching(/^\P{Cc}{0,256}$/u, 'a description', 'Give one line of up to 256 characters.');

const job = section({
  source: text.optional().describe('The name by which messages call the job. With `file`, it is that path.'),
  content: text
    .refine((content) => content.trim() !== '', explained('is empty', 'Give the job as HCL or JSON.'))
    .describe('The job, as HCL or JSON. Give `file` in its place to read it from a file.'),
  vars: mapOf(
    matching(/^[A-Za-z_][\w-]*$/, 'the name of a variable', 'Use letters, digits, _ and -.'),
    z.union([z.json(), includedText]),
  )
    .default({})
    .describe("Values of any kind for the job's HCL variables. `{ file }` gives a file's text."),
  namespace: namespaceName.optional().describe("Used in place of the job's own namespace."),
  detach: boolean.default(false).describe('Submits the job without waiting for its deployment.'),
});

const namespace = section({
  description: description.default('').describe('Shown by Nomad.'),
  meta: meta.default({}).describe("The namespace's metadata."),
  consulKeys: listOf(text)
    .optional()
    .describe(
      'Prefixes of the Consul keys that its tasks may read. Default: `<name>/`, and for `default` those of no other namespace.',
    ),
});

const nodePool = section({
  description: description.default('').describe('Shown by Nomad.'),
  meta: meta.default({}).describe("The pool's metadata."),
});

const dynamicPorts = section({
  from: integer(1024, 65_535).default(20_000).describe('The first port.'),
  to: integer(1024, 65_535).default(32_000).describe('The last port.'),
}).refine(({ from, to }) => from <= to, explained('ends before it starts', 'Put the lower port first.'));

export const nomadSection = section({
  version: versionText.optional().describe("The release to install. Default: the stack's, pinned at creation."),
  region: label(63)
    .default('global')
    .describe("Nomad's region, which is not the AWS region. With `join` it is that of the other side."),
  datacenter: datacenterName.default('dc1').describe('The datacenter of groups that name none.'),
  join: nomadJoin
    .optional()
    .describe('Makes the agents clients of an existing Nomad. See [joining](../guides/joining.md).'),
  federation: nomadFederation.optional().describe('Makes the servers a further region under this authoritative one.'),
  dynamicPorts: dynamicPorts
    .prefault({})
    .describe("The ports that Nomad gives to jobs, open between the cluster's nodes."),
  cni: boolean
    .optional()
    .describe('`false` installs no CNI plugins on clients, which then run no job in `bridge` mode. Default: `true`.'),
  drainTimeout: integer(1, 36_000)
    .default(900)
    .describe('Seconds that jobs get to move off a client which is replaced or removed. Nomad then stops them.'),
  ...imageFields,
  config: extraConfig.describe("Further settings for every agent, under Nomad's own keys."),
  namespaces: mapOf(namespaceName, namespace).default({}).describe('Namespaces to make, by name.'),
  nodePools: mapOf(poolName, nodePool).default({}).describe('Node pools to make, by name.'),
  csi: section({ ebs: ebsSection.optional().describe('Runs the EBS CSI plugin. `{}` turns it on with its defaults.') })
    .prefault({})
    .describe('Storage plugins.'),
  jobs: listOf(job, 0, 200).default([]).describe('Jobs to keep running.'),
})
  .prefault({})
  .describe('Nomad, for groups with a Nomad role.');

export const clientFields = {
  datacenter: datacenterName.optional().describe('The Nomad datacenter of its nodes. Default: `nomad.datacenter`.'),
  nodeClass: matching(/^[\w.-]{1,128}$/, 'a node class', 'Use letters, digits, dots, _ and -.')
    .optional()
    .describe('The node class of its Nomad clients.'),
  nodePool: poolName.optional().describe('The node pool of its Nomad clients.'),
  meta: meta.optional().describe('Metadata of its Nomad clients, for constraints.'),
  hostVolumes: listOf(label(40))
    .optional()
    .describe(
      "Which of the group's volumes jobs may use as host volumes. Default: all that are mounted, but `state` and Docker's.",
    ),
};

export const nomadGroupFields = {
  ...clientFields,
  nomadToken: tokenFileField.optional().describe("A Nomad token in a file on each node, for the group's scripts."),
};

export type NomadSettings = z.output<typeof nomadSection>;
export type JobSettings = z.output<typeof job>;
type NomadGroupFields = z.output<z.ZodObject<typeof nomadGroupFields>>;

declare module '../../model/spec.ts' {
  interface SoftwareSections {
    nomad: NomadSettings;
  }
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type
  interface SoftwareGroupFields extends NomadGroupFields {}
}

export const datacenterOf = (spec: ClusterSpec, group: GroupSpec): string => group.datacenter ?? spec.nomad.datacenter;

export const sourceOf = (settings: JobSettings, index: number): string => settings.source ?? `nomad.jobs[${index}]`;
