import { NO_NODE, RESTART, set, unordered, UPGRADE, type Rules } from '../../model/change-rules.ts';
import { REMOTE, TOKEN_FILE } from '../hashicorp/change-rules.ts';
import type { FieldRules } from '../kit/changes.ts';
import { hostVolumes } from './config.ts';
import { runsPlugin } from './csi/check.ts';
import type { CsiVolume, EbsSettings } from './csi/settings.ts';
import { effectOfLogins } from './images/logins.ts';
import { isNomadClient, runsNomad } from './roles.ts';
import { datacenterOf, type nomadGroupFields } from './settings.ts';

/** Once a volume is made, "Run workloads" refuses all but a larger size and another `retain`. */
const CSI_VOLUME: Rules<CsiVolume> = {
  size: NO_NODE,
  type: NO_NODE,
  iops: NO_NODE,
  throughput: NO_NODE,
  kmsKeyId: NO_NODE,
  filesystem: NO_NODE,
  zone: NO_NODE,
  namespace: NO_NODE,
  backup: NO_NODE,
  retain: NO_NODE,
};

const pluginJob = { ...NO_NODE, fields: { jobName: NO_NODE, cpu: NO_NODE, memory: NO_NODE } };

const EBS: Rules<EbsSettings> = {
  pluginId: NO_NODE,
  mountDir: NO_NODE,
  image: NO_NODE,
  version: NO_NODE,
  // Docker may run privileged containers only where the plugin runs.
  datacenters: set(({ was, is, files: { wanted, ready = wanted } }) =>
    runsPlugin(ready)(was) === runsPlugin(wanted)(is) ? 'cluster' : 'restart',
  ),
  allowOnServers: { ...NO_NODE, canonical: (allowed) => allowed ?? false },
  controller: pluginJob,
  node: pluginJob,
  detach: NO_NODE,
  healthTimeout: NO_NODE,
  policyOverride: NO_NODE,
  deregisterOnDestroy: NO_NODE,
  deregisterOnIdChange: NO_NODE,
  volumes: { ...NO_NODE, each: { ...NO_NODE, fields: CSI_VOLUME } },
};

const LOGIN = { effect: effectOfLogins };

export const nomadRules: FieldRules<'nomad', keyof typeof nomadGroupFields> = {
  section: {
    ...RESTART,
    fields: {
      version: UPGRADE,
      region: RESTART,
      // This reaches the nodes through each group's `datacenter`.
      datacenter: NO_NODE,
      join: { ...RESTART, fields: { ...REMOTE, region: RESTART, authMethod: RESTART } },
      federation: { ...RESTART, fields: { ...REMOTE, region: RESTART, gossipKey: RESTART } },
      dynamicPorts: { ...RESTART, fields: { from: RESTART, to: RESTART } },
      cni: { effect: ({ is }) => (isNomadClient(is) ? 'restart' : 'cluster'), canonical: (cni) => cni ?? true },
      drainTimeout: NO_NODE,
      ecr: { ...LOGIN, canonical: (ecr) => (ecr === false ? undefined : unordered(ecr)) },
      registries: { ...LOGIN, canonical: (logins) => logins ?? {} },
      config: RESTART,
      namespaces: {
        ...NO_NODE,
        each: { ...NO_NODE, fields: { description: NO_NODE, meta: NO_NODE, consulKeys: set('cluster') } },
      },
      nodePools: { ...NO_NODE, each: { ...NO_NODE, fields: { description: NO_NODE, meta: NO_NODE } } },
      // Only clients have a setting that follows the plugin: whether Docker may run privileged containers.
      csi: {
        ...NO_NODE,
        fields: { ebs: { effect: ({ is }) => (isNomadClient(is) ? 'restart' : 'cluster'), fields: EBS } },
      },
      // Lists in a job's variables keep their order.
      jobs: { ...NO_NODE, canonical: (jobs) => jobs.toSorted((a, b) => a.content.localeCompare(b.content, 'en')) },
    },
  },
  groupFields: {
    datacenter: {
      ...RESTART,
      canonical: (_, group, spec) => (runsNomad(group) ? datacenterOf(spec, group) : undefined),
    },
    nodeClass: RESTART,
    nodePool: { ...RESTART, canonical: (pool) => (pool === 'default' ? undefined : pool) },
    meta: { ...RESTART, canonical: (meta) => meta ?? {} },
    hostVolumes: {
      ...RESTART,
      canonical: (_, group) => (isNomadClient(group) ? Object.entries(hostVolumes(group)).map(String).sort() : []),
    },
    nomadToken: TOKEN_FILE,
  },
};
