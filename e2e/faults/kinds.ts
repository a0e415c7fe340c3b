import { AUTOSCALED } from './autoscaled.ts';
import { EXPOSED } from './exposed.ts';
import { IN_PLACE, PATCHED } from './in-place.ts';
import { SURGE } from './surge.ts';

export interface Kind {
  readonly name: string;
  /** Makes what the file refers to. */
  furnish?(account): void;
  /** The cluster file, without its name, before and after scaling. */
  file(scaled: boolean): { groups: Record<string, { count?: number }> };
  /** Checks more than every kind must show, after each operation that leaves the cluster. */
  judge?(drover): Promise<void>;
  /** The node to replace or repair, without the cluster's name. */
  readonly replaced: string;
  /** How many runs each seeded fault gets. */
  readonly seeds: number;
  /** Further fields of the one group of a cluster `core` with Consul and Nomad, which is there first. */
  readonly host?: object;
  /** The operations of stages.ts that it goes through. Default: `CHANGES`. */
  readonly stages?: readonly string[];
  /** Its stages that get no trouble, since another kind covers them. */
  readonly spared?: readonly string[];
  /** What a whole backup of it holds. */
  readonly backedUp?: readonly string[];
  /** Lambdas die only at every so many calls. */
  readonly stride?: number;
}

export const CHANGES = ['create', 'scale', 'replace', 'delete'];

const defaults = { image: 'ubuntu-24.04', instanceType: 'm5.large' };

const CORE = { cluster: 'core' };
const foreign = (program: string) => ({
  tag: { key: 'drover:cluster', value: 'core' },
  ...Object.fromEntries(['ca', 'caKey', 'token'].map((field) => [field, { parameter: `/shop/${program}/${field}` }])),
});
const client = (scaled: boolean) => ({
  count: scaled ? 2 : 1,
  roles: ['nomad-client'],
  nomadToken: { policy: 'node { policy = "read" }' },
});
/** It starts only if its service can log in to Consul. */
const jobs = [
  {
    content: 'job "web" {\n group "web" {\n service {\n name = "web"\n }\n task "web" {\n driver = "docker"\n }\n }\n}',
  },
];

/** A kind needs simulated programs for its roles. */
export const KINDS: readonly Kind[] = [
  {
    name: 'machines',
    replaced: 'db-1',
    seeds: 8,
    file: (scaled) => ({
      defaults,
      network: { create: { cidr: '10.8.0.0/16', zones: 2 } },
      groups: {
        db: {
          count: scaled ? 3 : 1,
          iam: { statements: [{ Effect: 'Allow', Action: 's3:ListBucket', Resource: '*' }] },
          volumes: { data: { size: 10, mount: '/data' }, spare: { size: 5, attach: false, retain: false } },
        },
        web: {
          count: scaled ? 2 : 3,
          volumes: { cache: { size: 5, mount: '/cache', retain: false }, logs: { size: 5, mount: '/logs' } },
        },
      },
    }),
  },
  {
    name: 'renames',
    replaced: 'db-1',
    seeds: 2,
    stages: ['create', 'rename', 'empty', 'come-back', 'delete'],
    spared: ['create'],
    file: (renamed) => {
      const data = { size: 10, mount: '/data' };
      const volumes = renamed ? { main: { ...data, renamedFrom: 'data' } } : { data };
      const groups = renamed
        ? { sql: { count: 2, renamedFrom: 'db', volumes }, web: { count: 1, volumes } }
        : { db: { count: 2, volumes }, web: { count: 1, volumes } };
      return { defaults, backups: { every: 'never' }, groups };
    },
  },
  EXPOSED,
  AUTOSCALED,
  IN_PLACE,
  PATCHED,
  {
    name: 'consul-nomad',
    replaced: 'server-1',
    seeds: 2,
    file: (scaled) => ({
      defaults,
      network: { vpc: 'default' },
      groups: {
        server: {
          count: 3,
          roles: ['consul-server', 'nomad-server'],
          volumes: { state: { size: 10, mount: '/opt/data', retain: false } },
        },
        client: { count: scaled ? 2 : 1, roles: ['nomad-client'] },
      },
    }),
  },
  SURGE,
  {
    name: 'vault',
    replaced: 'vault-1',
    seeds: 2,
    file: (scaled) => ({
      defaults,
      network: { vpc: 'default' },
      groups: {
        vault: {
          count: scaled ? 3 : 1,
          roles: ['vault-server'],
          volumes: { state: { size: 10, mount: '/opt/data', retain: false } },
        },
      },
    }),
  },
  {
    name: 'rancher',
    replaced: 'server-1',
    seeds: 1,
    file: (scaled) => ({
      defaults,
      network: { vpc: 'default' },
      rancher: { hostname: 'rancher.example.com', clusters: { demo: {} } },
      groups: {
        server: { count: scaled ? 3 : 1, roles: ['rancher-server'] },
        control: { count: 1, roles: ['k8s-etcd', 'k8s-control-plane', 'k8s-worker'], kubernetes: { cluster: 'demo' } },
        worker: { count: scaled ? 0 : 1, roles: ['k8s-worker'], kubernetes: { cluster: 'demo' } },
      },
    }),
  },
  {
    name: 'join',
    replaced: 'server-1',
    seeds: 1,
    host: {},
    file: (scaled) => ({
      defaults,
      consul: { join: CORE },
      nomad: { jobs },
      groups: { server: { count: 3, roles: ['nomad-server'] }, client: client(scaled) },
    }),
  },
  {
    name: 'join-foreign',
    replaced: 'client-1',
    seeds: 1,
    host: { ingress: ['tcp', 'udp'].map((protocol) => ({ protocol, ports: '4646-8301', cidrs: ['172.31.0.0/16'] })) },
    file: (scaled) => ({
      defaults,
      consul: {
        join: {
          ...foreign('consul'),
          ...{ datacenter: 'dc1', cidrs: ['172.31.0.0/16'], gossipKey: { parameter: '/shop/consul/gossipKey' } },
        },
      },
      nomad: { join: { ...foreign('nomad'), region: 'global' }, jobs },
      groups: { client: client(scaled) },
    }),
  },
  {
    name: 'federation',
    replaced: 'server-1',
    seeds: 1,
    host: {},
    file: (scaled) => ({
      defaults,
      consul: { datacenter: 'west', federation: CORE },
      nomad: { region: 'west', federation: CORE, jobs },
      groups: { server: { count: 3, roles: ['consul-server', 'nomad-server'] }, client: client(scaled) },
    }),
  },
];
