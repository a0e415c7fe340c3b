import {
  NO_NODE,
  ordered,
  REPLACE,
  set,
  UPDATE,
  type EditedNode,
  type Effect,
  type Rules,
} from '../model/change-rules.ts';
import type { CloudInit } from '../model/fields/cloud-init.ts';
import type { ExposedPort } from '../model/fields/expose.ts';
import { certificatesIn } from '../model/fields/network.ts';
import { millisecondsIn } from '../model/fields/upkeep.ts';
import type { BaseClusterSpec, BaseGroupSpec, GroupSpec } from '../model/spec.ts';
import { softwareOn } from '../software/registry.ts';
import { withoutNaming } from '../user-data/part-settings.ts';
import { onlySpellsDefault } from './budget.ts';
import { METRICS } from './metrics-rules.ts';
import { hasWrongType, isResized } from './resize.ts';
import { ofSetup } from './setup-change.ts';
import { ROOT_VOLUME, VOLUMES } from './volume-rules.ts';

/*
 * How each field of the file changes a live cluster. The rules of volumes are in volume-rules.ts, and each piece of
 * software has those of its own fields.
 */

export const VIA_GROUP = 'Add a group under another name with the new settings and apply; then remove this group.';

const inMinutes = (period: string): string => (period === 'never' ? period : `${millisecondsIn(period) / 60_000}m`);

const inUserData = ({ is }: EditedNode): Effect => (is.cloudInit === 'none' ? 'cluster' : 'replace');

export const CLUSTER: Rules<Omit<BaseClusterSpec, 'groups'>> = {
  version: NO_NODE,
  name: NO_NODE,
  tags: NO_NODE,
  deletionProtection: NO_NODE,
  maintenance: NO_NODE,
  backups: {
    ...NO_NODE,
    fields: {
      every: { ...NO_NODE, canonical: inMinutes },
      keepDays: NO_NODE,
      copyTo: { ...NO_NODE, fields: { bucket: NO_NODE, region: NO_NODE, recipient: NO_NODE } },
    },
  },
  certificates: { ...NO_NODE, fields: { lifetime: { ...NO_NODE, canonical: inMinutes } } },
  access: {
    ...NO_NODE,
    canonical: (access) => access ?? { roles: {} },
    fields: {
      roles: {
        ...NO_NODE,
        each: {
          ...NO_NODE,
          fields: {
            nomad: NO_NODE,
            consul: NO_NODE,
            vault: NO_NODE,
            maxLifetime: { ...NO_NODE, canonical: inMinutes },
          },
        },
      },
      oidc: {
        ...NO_NODE,
        fields: {
          issuer: NO_NODE,
          clientId: NO_NODE,
          clientSecret: NO_NODE,
          ca: NO_NODE,
          scopes: set('cluster'),
          userClaim: NO_NODE,
          groupsClaim: NO_NODE,
          groups: set('cluster'),
          redirectUris: set('cluster'),
        },
      },
    },
  },
  hostnames: { ...NO_NODE, fields: { maxLength: NO_NODE } },
  metrics: METRICS,
  loadBalancer: { effect: ({ mayBeBalanced }) => (mayBeBalanced ? 'update' : 'cluster') },
  network: {
    ...NO_NODE,
    fields: {
      // These two reach the nodes through each group's `subnets`.
      vpc: { ...NO_NODE, canonical: (vpc) => (vpc === 'default' ? undefined : vpc) },
      subnets: set('cluster'),
      create: { ...REPLACE, fields: { cidr: NO_NODE, zones: NO_NODE, dnsServers: ordered('cluster') } },
      proxy: { effect: inUserData, canonical: (url) => url?.replace(/\/$/, '') },
      noProxy: set(inUserData),
      trustedCas: { effect: inUserData, canonical: (pems) => [...new Set(pems.flatMap(certificatesIn))].sort() },
      allowedInboundCidrs: set('cluster'),
    },
  },
};

const CLOUD_INIT: Rules<CloudInit> = {
  packageUpdate: { effect: ofSetup, canonical: (update, { packages }) => update || packages.length > 0 },
  packageUpgrade: REPLACE,
  packageRebootIfRequired: REPLACE,
  packages: set(ofSetup),
  bootcmd: ordered('replace'),
  configFiles: { effect: ofSetup },
  scriptFiles: { effect: ofSetup },
  // Only the order of writes to one path matters.
  writeFiles: { effect: ofSetup, canonical: (files) => files.toSorted((a, b) => a.path.localeCompare(b.path, 'en')) },
  mounts: ordered('replace'),
  growPartitionDevices: set('replace'),
  runcmd: ordered('replace'),
  services: set(ofSetup),
  userServices: set('replace'),
  endcmd: ordered('replace'),
  parts: ordered('replace'),
};

const EXPOSED_PORT: Rules<ExposedPort> = {
  port: NO_NODE,
  targetPort: { ...NO_NODE, canonical: (targetPort, { port }) => targetPort ?? port },
  scheme: NO_NODE,
  cidrs: set('cluster'),
  healthPath: NO_NODE,
  healthProtocol: { ...NO_NODE, canonical: (protocol) => (protocol === 'http' ? undefined : protocol) },
  healthPort: NO_NODE,
  healthTimeout: NO_NODE,
  drainTimeout: NO_NODE,
  certificate: NO_NODE,
  hostname: NO_NODE,
  hostedZone: NO_NODE,
};

export const GROUP: Rules<BaseGroupSpec, GroupSpec> = {
  // Nodes are added and removed, and the others stay as they are.
  count: { ...NO_NODE, canonical: (count, { autoscale }) => (autoscale ? 0 : count) },
  autoscale: { ...NO_NODE, fields: { min: NO_NODE, max: NO_NODE, idleFor: { ...NO_NODE, canonical: inMinutes } } },
  // This says where the nodes' volumes come from, and is no setting of the cluster.
  renamedFrom: { ...NO_NODE, canonical: () => undefined },
  disposable: NO_NODE,
  maxUnavailable: { ...NO_NODE, isNoEdit: onlySpellsDefault },
  maxSurge: NO_NODE,
  healthCheck: NO_NODE,
  healthCheckTimeout: NO_NODE,
  repair: {
    ...NO_NODE,
    canonical: (repair, group, spec) => repair ?? (softwareOn(group, spec).length > 0 ? 'auto' : 'manual'),
  },
  roles: {
    ...set('replace'),
    refusal: ({ roles }) =>
      roles.length > 0 ? { message: 'cannot change on nodes that serve', hint: VIA_GROUP } : undefined,
  },
  image: { ...REPLACE, isOutdated: ({ record, placement }) => placement?.image.imageId !== record.imageId },
  instanceType: {
    ...ordered('replace'),
    isOutdated: (node) => hasWrongType(node.record, node.is) && !isResized(node),
  },
  spot: REPLACE,
  rootVolume: ROOT_VOLUME,
  tags: NO_NODE,
  vpc: NO_NODE,
  subnets: {
    ...set('replace'),
    isOutdated: ({ record, placement }) =>
      placement?.vpcId !== undefined && !placement.subnets.some(({ subnetId }) => subnetId === record.subnetId),
  },
  securityGroups: set('cluster'),
  privateIps: {
    ...ordered('replace'),
    isOutdated: ({ record: { index, privateIp }, is }) =>
      privateIp !== undefined && (is.privateIps?.[index - 1] ?? privateIp) !== privateIp,
  },
  // Writing out what the subnet has decided changes nothing.
  publicIp: {
    effect: ({ record, was, is }) =>
      was.publicIp === undefined && is.publicIp === Boolean(record.publicIp) ? 'cluster' : 'replace',
  },
  elasticIp: UPDATE,
  keyName: REPLACE,
  sshPublicKey: REPLACE,
  iam: { ...NO_NODE, fields: { managedPolicies: set('cluster'), statements: set('cluster') } },
  // With no agent there may be no profile to put in its place.
  instanceProfile: { effect: ({ is }) => (is.instanceProfile || is.ssm ? 'cluster' : 'replace') },
  ingress: set('cluster'),
  expose: { ...NO_NODE, each: { ...NO_NODE, fields: EXPOSED_PORT } },
  targetGroups: set('cluster'),
  ssm: REPLACE,
  cloudInit: {
    ...REPLACE,
    fields: CLOUD_INIT,
    canonical: (config, { ssm }) =>
      ssm && config !== 'none' ? { ...config, parts: withoutNaming(config.parts) } : config,
  },
  volumes: VOLUMES,
};
