import { createHmac, randomInt } from 'node:crypto';
import type { Definition } from '../definitions.ts';
import { collection, type Condition, type Kube, type KubeObject } from '../kube.ts';

export const FLEET = 'fleet-default';
export const CLUSTER_NAME = 'cluster.x-k8s.io/cluster-name';

const MANAGEMENT = 'management.cattle.io/v3';
export const KINDS = {
  clusters: { apiVersion: 'provisioning.cattle.io/v1', kind: 'Cluster', scope: 'Namespaced' },
  machines: { apiVersion: 'cluster.x-k8s.io/v1beta2', kind: 'Machine', scope: 'Namespaced' },
  settings: { apiVersion: MANAGEMENT, kind: 'Setting', scope: 'Cluster' },
  tokens: { apiVersion: MANAGEMENT, kind: 'Token', scope: 'Cluster' },
  users: { apiVersion: MANAGEMENT, kind: 'User', scope: 'Cluster' },
} as const satisfies Record<string, Definition>;

export interface Cluster extends KubeObject {
  readonly spec?: {
    readonly kubernetesVersion?: string;
    readonly rkeConfig?: {
      readonly additionalManifest?: string;
      readonly machineGlobalConfig?: Readonly<Record<string, unknown>>;
      readonly machineSelectorConfig?: readonly { readonly config?: Readonly<Record<string, unknown>> }[];
    };
  };
  readonly status?: {
    readonly clusterName?: string;
    readonly ready?: boolean;
    readonly observedGeneration?: number;
    readonly conditions?: readonly Condition[];
  };
}

/** What a node's agent tells the server. */
export interface Report {
  readonly hostname: string;
  readonly ip: string;
  /** The plan that it has carried out. */
  readonly plan?: string;
  readonly listens: readonly string[];
  readonly problems: readonly string[];
  readonly left?: boolean;
}

export interface Machine extends KubeObject {
  readonly spec: { readonly clusterName: string };
  readonly status?: {
    readonly phase?: string;
    readonly nodeRef?: { readonly name: string };
    readonly conditions?: readonly Condition[];
    /** The stand-in's own. Rancher keeps the like in the machine's plan Secret. */
    readonly agent?: { readonly report: string; readonly seenAt: number };
  };
}

export interface Token extends KubeObject {
  readonly userId: string;
  readonly description: string;
  readonly isDerived: boolean;
  readonly ttl: number;
  readonly clusterName?: string;
  /** A hash of the secret. */
  readonly token: string;
}

export interface User extends KubeObject {
  readonly username: string;
  /** A hash. */
  readonly password: string;
  readonly mustChangePassword: boolean;
}

/** Rancher keeps all its state in the apiserver, so that any server can answer. */
export function createRancher(
  kube: Kube,
  { key, installer, log }: { key: string; installer: URL; log: (line: string) => void },
) {
  const of = <T extends KubeObject>({ apiVersion, kind, scope }: Definition) =>
    collection<T>(kube, apiVersion, kind, scope === 'Namespaced' ? FLEET : undefined);
  const settings = of<KubeObject & { readonly value: string }>(KINDS.settings);
  return {
    kube,
    installer,
    log,
    settings,
    clusters: of<Cluster>(KINDS.clusters),
    machines: of<Machine>(KINDS.machines),
    tokens: of<Token>(KINDS.tokens),
    users: of<User>(KINDS.users),
    setting: async (name: string) => (await settings.get(name))?.value ?? '',
    /** The same on every server, and not to be guessed. */
    hash: (text: string) => createHmac('sha256', key).update(text).digest('hex'),
  };
}

export type Rancher = ReturnType<typeof createRancher>;

const LETTERS = 'bcdfghjklmnpqrstvwxz2456789';

export const randomText = (length: number): string =>
  Array.from({ length }, () => LETTERS.charAt(randomInt(LETTERS.length))).join('');
