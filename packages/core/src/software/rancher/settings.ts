import type * as z from 'zod';
import { hostedZone } from '../../model/fields/expose.ts';
import { trustedCa } from '../../model/fields/network.ts';
import {
  boolean,
  explained,
  integer,
  listOf,
  mapOf,
  matching,
  oneOf,
  section,
  text,
  versionText,
} from '../../model/fields/scalars.ts';
import { secretReference } from '../../model/fields/secret-reference.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import { extraConfig, mergeConfig, type Config } from '../kit/extra-config.ts';

const DNS_LABEL = '[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?';
const DOMAIN = `${DNS_LABEL}(\\.${DNS_LABEL})*`;
const WORD = '[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?';
const KEY = `(${DOMAIN}/)?${WORD}`;

const NAME_HINT = 'Give a name such as rancher.example.com, in lower case. The domain need not be yours.';
const isAddress = (host: string): boolean => /^[\d.]+$|:/.test(host);

const hostname = matching(/^/, 'text', NAME_HINT)
  .refine((host) => !isAddress(host) || host.includes('/'), {
    ...explained("is an address, and Rancher's ingress takes only a DNS name", NAME_HINT),
    abort: true,
  })
  .refine(
    (host) => host.length <= 240 && new RegExp(`^${DNS_LABEL}\\.${DOMAIN}$`).test(host),
    explained('is not a DNS name with a domain', NAME_HINT),
  );

const url = matching(/^/, 'text', 'Give a URL.').refine(
  (value) => /^https:\/\/[a-z0-9.-]{1,253}(:\d{1,5})?\/?$/i.test(value),
  explained(
    'is not the HTTPS address of a server',
    'Give one such as https://rancher.example.com, with no user or path.',
  ),
);

const clusterName = matching(
  /^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/,
  'a name that Rancher takes',
  'Use 2 to 63 lower-case letters, digits and inner hyphens.',
).refine(
  (name) => !/^(local|c-.{5}|constructor)$/.test(name),
  explained('is a reserved name: Rancher keeps `local`, and `c-` with five characters', 'Choose another name.'),
);

const clusterFields = {
  distribution: oneOf(['rke2', 'k3s']).optional().describe('Default: rke2.'),
  kubernetesVersion: matching(
    /^v1\.\d{1,3}\.\d{1,3}\+(rke2r|k3s)\d{1,2}$/,
    'a release of RKE2 or K3s',
    'Give the whole name, such as v1.36.3+rke2r1 or v1.36.1+k3s1.',
  )
    .optional()
    .describe("Such as v1.36.3+rke2r1. Default: one that fits Rancher's version, fixed at creation."),
  cni: oneOf(['canal', 'calico', 'cilium', 'flannel']).optional().describe('Default: canal. K3s has only flannel.'),
  etcdSnapshots: section({
    enabled: boolean.optional().describe('Default: true.'),
    schedule: matching(/^([\w*/,-]+ ){4}[\w*/,-]+$/, 'a cron schedule', 'Give five fields, such as "0 */5 * * *".')
      .optional()
      .describe('In cron form. Default: every five hours.'),
    retention: integer(1, 1000).optional().describe('How many each etcd node keeps. Default: 5.'),
  })
    .prefault({})
    .describe("Snapshots of etcd, on the etcd nodes' own disks."),
  awsCloudProvider: boolean.optional().describe('Makes Services of `type: LoadBalancer` work. Default: false.'),
  ebsCsi: boolean.optional().describe('Adds the EBS driver and a default StorageClass. Default: false.'),
  config: extraConfig.describe("Further settings for every node, under RKE2's or K3s's own keys."),
  chartValues: extraConfig.describe('Values for the charts that come with RKE2, by chart.'),
};

export const rancherSection = section({
  version: versionText.optional().describe("The chart's version. Default: the stack's, pinned at creation."),
  hostname: hostname.optional().describe("The server's DNS name. Needed with a `rancher-server` group."),
  hostedZone: hostedZone
    .optional()
    .describe('The id of a Route 53 zone, tagged `drover:allow=<cluster>`, in which to make the public record.'),
  tls: section({
    certificate: trustedCa.describe('In PEM, the leaf first.'),
    key: secretReference.describe('Its private key, in PEM.'),
  })
    .optional()
    .describe("A certificate of your own. Default: one from the cluster's CA."),
  ca: trustedCa.optional().describe('The private CA behind `tls` or `url`. Leave it out for a public one.'),
  adminPassword: secretReference.optional().describe('At least 12 characters. Default: generated.'),
  tokenRevision: integer(1).default(1).describe('Raise it to replace the API token, which lasts 90 days.'),
  values: extraConfig.describe('Further values for the chart. No secrets.'),
  url: url.optional().describe('An existing Rancher, in place of a `rancher-server` group.'),
  token: secretReference.optional().describe("An administrator's API token for `url`, with no scope."),
  timeoutMinutes: integer(1, 120)
    .default(30)
    .describe('How long Rancher may take to start, or nodes to join or leave.'),
  clusterDefaults: section(clusterFields).prefault({}).describe('Fields for every entry of `clusters`.'),
  clusters: mapOf(clusterName, section(clusterFields)).default({}).describe('Downstream Kubernetes clusters, by name.'),
});

export const poolField = section({
  cluster: text.describe('Its key under `rancher.clusters`.'),
  labels: mapOf(
    matching(new RegExp(`^${KEY}$`), "a label's key", 'Give one such as tier or example.com/tier.'),
    matching(new RegExp(`^(${WORD})?$`), "a label's value", 'Use up to 63 letters, digits, and inner `-`, `_` or `.`.'),
  )
    .default({})
    .describe('Labels for its nodes.'),
  taints: listOf(
    matching(
      new RegExp(`^${KEY}(=(${WORD})?)?:(NoSchedule|PreferNoSchedule|NoExecute)$`),
      'a taint',
      'Write key=value:Effect or key:Effect, with NoSchedule, PreferNoSchedule or NoExecute.',
    ),
  )
    .default([])
    .describe('Taints for its nodes, such as `dedicated=batch:NoSchedule`.'),
});

export type RancherSettings = z.output<typeof rancherSection>;
export type Pool = z.output<typeof poolField>;
type Given = RancherSettings['clusterDefaults'];

declare module '../../model/spec.ts' {
  interface SoftwareSections {
    rancher?: RancherSettings;
  }
  interface SoftwareGroupFields {
    kubernetes?: Pool;
  }
}

export const rancherSettings = (spec: ClusterSpec): RancherSettings => spec.rancher ?? rancherSection.parse({});

/** An entry of `clusters`, with `clusterDefaults` and Drover's own defaults filled in. */
export interface Downstream {
  readonly name: string;
  readonly distribution: NonNullable<Given['distribution']>;
  readonly kubernetesVersion: string | undefined;
  readonly cni: NonNullable<Given['cni']>;
  readonly etcdSnapshots: Required<Given['etcdSnapshots']>;
  readonly awsCloudProvider: boolean;
  readonly ebsCsi: boolean;
  readonly config: Config;
  readonly chartValues: Config;
}

export function downstreamsOf(spec: ClusterSpec): Downstream[] {
  const { clusters, clusterDefaults: base } = rancherSettings(spec);
  return Object.entries(clusters).map(([name, own]) => {
    const distribution = own.distribution ?? base.distribution ?? 'rke2';
    // A version or a CNI that was meant for the other distribution is not inherited.
    const alike: Partial<Given> = distribution === (base.distribution ?? distribution) ? base : {};
    return {
      name,
      distribution,
      kubernetesVersion: own.kubernetesVersion ?? alike.kubernetesVersion,
      cni: own.cni ?? alike.cni ?? (distribution === 'k3s' ? 'flannel' : 'canal'),
      etcdSnapshots: {
        enabled: true,
        schedule: '0 */5 * * *',
        retention: 5,
        ...base.etcdSnapshots,
        ...own.etcdSnapshots,
      },
      awsCloudProvider: own.awsCloudProvider ?? base.awsCloudProvider ?? false,
      ebsCsi: own.ebsCsi ?? base.ebsCsi ?? false,
      config: mergeConfig(mergeConfig({}, base.config), own.config),
      chartValues: mergeConfig(base.chartValues, own.chartValues),
    };
  });
}

export const downstreamOf = (spec: ClusterSpec, group: GroupSpec): Downstream | undefined =>
  downstreamsOf(spec).find(({ name }) => name === group.kubernetes?.cluster);

export function serverUrl(spec: ClusterSpec): string {
  const settings = rancherSettings(spec);
  return settings.url?.replace(/\/$/, '') ?? `https://${settings.hostname}`;
}
