import { COPIED } from './copied.ts';
import type { Kind } from './kinds.ts';
import { ALL, ROLE } from './roles.ts';

const base = { defaults: { image: 'ubuntu-24.04', instanceType: 'm5.large' }, network: { vpc: 'default' } };
const state = { size: 10, mount: '/opt/data' };
const ORDERS = {
  Name: 'main',
  Volumes: { data: { Type: 'csi', Source: 'orders' } },
  Tasks: [{ Name: 'main', Driver: 'docker' }],
};
const ordersJob = { source: 'orders.json', content: JSON.stringify({ Job: { ID: 'orders', TaskGroups: [ORDERS] } }) };
const pool = (count: number, roles: string[]) => ({ count, roles, kubernetes: { cluster: 'demo' } });

/** These go through backups, restores, repairs and rotations. The kinds of kinds.ts cover their creation. */
export const UPKEEP_KINDS: readonly Kind[] = [
  {
    name: 'upkeep-volumes',
    stages: ['create', 'backup', 'restore-volume', 'repair', 'restore-deleted', 'purge'],
    backedUp: ['shop-db-1/data', 'shop-db-1/cache', 'shop-db-2/data', 'shop-db-2/cache'],
    replaced: 'db-1',
    seeds: 4,
    file: () => ({
      ...base,
      groups: {
        db: {
          count: 2,
          repair: 'auto',
          volumes: {
            data: { size: 10, mount: '/data', backup: true },
            cache: { size: 5, mount: '/cache', backup: true, retain: false },
          },
        },
      },
    }),
  },
  {
    name: 'upkeep-servers',
    stages: ['create', 'backup', 'restore', 'recover', 'repair', 'rotate', 'purge'],
    spared: ['create'],
    backedUp: ['consul', 'nomad'],
    replaced: 'server-1',
    seeds: 1,
    stride: 2,
    file: () => ({
      ...base,
      groups: {
        server: { count: 3, roles: ['consul-server', 'nomad-server'], volumes: { state } },
        client: { count: 1, roles: ['nomad-client'] },
      },
    }),
  },
  {
    name: 'upkeep-ca',
    stages: ['create', 'backup', 'rotate-ca', 'restore-rotated', 'purge'],
    spared: ['create', 'backup', 'purge'],
    backedUp: ['consul', 'nomad', 'vault'],
    replaced: 'server-1',
    seeds: 1,
    stride: 3,
    file: () => ({
      ...base,
      groups: { server: { count: 1, roles: ['consul-server', 'nomad-server', 'vault-server'], volumes: { state } } },
    }),
  },
  COPIED,
  {
    name: 'roles',
    stages: ['create', 'issue-tokens', 'revoke-tokens', 'drop-role', 'purge'],
    spared: ['create', 'purge'],
    replaced: 'server-1',
    seeds: 1,
    stride: 2,
    file: (changed) => ({
      ...base,
      access: { roles: changed ? { auditor: ROLE } : { developer: ROLE } },
      groups: { server: { count: 1, roles: ALL.map((program) => `${program}-server`) } },
    }),
  },
  {
    name: 'release',
    stages: ['create', 'release'],
    spared: ['create'],
    replaced: 'server-1',
    seeds: 3,
    file: () => ({
      ...base,
      groups: {
        server: { count: 1, roles: ['consul-server', 'vault-server'], volumes: { state } },
        db: { count: 1, volumes: { data: { size: 10, mount: '/data', backup: true } } },
      },
    }),
  },
  {
    name: 'upkeep-csi',
    stages: ['create', 'backup', 'restore-csi', 'restore-deleted-csi', 'purge'],
    spared: ['create', 'purge'],
    backedUp: ['nomad', 'consul', 'orders', 'cache'],
    replaced: 'client-1',
    seeds: 1,
    stride: 5,
    file: () => ({
      ...base,
      nomad: {
        csi: {
          ebs: { volumes: { orders: { size: 1, backup: true }, cache: { size: 1, backup: true, retain: false } } },
        },
        jobs: [ordersJob],
      },
      groups: {
        server: { count: 1, roles: ['consul-server', 'nomad-server'] },
        client: { count: 1, roles: ['nomad-client'] },
      },
    }),
  },
  {
    name: 'upkeep-controller',
    stages: ['create', 'replace', 'purge'],
    spared: ['create', 'purge'],
    replaced: 'client-1',
    seeds: 1,
    file: () => ({
      ...base,
      nomad: { csi: { ebs: { volumes: { orders: { size: 1 } } } }, jobs: [ordersJob] },
      groups: {
        server: { count: 1, roles: ['consul-server', 'nomad-server'] },
        client: { count: 2, roles: ['nomad-client'] },
      },
    }),
  },
  {
    name: 'upkeep-vault',
    stages: ['create', 'backup', 'restore', 'purge'],
    spared: ['create'],
    backedUp: ['consul', 'vault'],
    replaced: 'vault-1',
    seeds: 1,
    stride: 3,
    file: () => ({
      ...base,
      groups: {
        server: { count: 1, roles: ['consul-server'] },
        vault: { count: 3, roles: ['vault-server'], volumes: { state } },
      },
    }),
  },
  {
    name: 'upkeep-rancher',
    stages: ['create', 'backup', 'restore-etcd', 'purge'],
    spared: ['create', 'purge'],
    backedUp: ['rancher', 'rancher.clusters.demo'],
    replaced: 'server-1',
    seeds: 1,
    stride: 23,
    file: () => ({
      ...base,
      rancher: { hostname: 'rancher.example.com', clusters: { demo: {} } },
      groups: {
        server: { count: 1, roles: ['rancher-server'] },
        control: pool(3, ['k8s-etcd', 'k8s-control-plane', 'k8s-worker']),
      },
    }),
  },
];
