import { expect, test } from 'vitest';
import { fileSchema } from '../cluster-file/schema.ts';
import { entryOf, fieldsOf } from '../model/fields/shape.ts';
import { FILE_RULE } from './edits.ts';
import { planChanges } from './plan.ts';
import { refusals } from './refusals.ts';
import { editing } from './testing/situations.ts';

function outcome(before: object, after: object) {
  const situation = editing(before, after);
  const input = { situation, applied: situation.specs.get('applied'), kept: { volumes: [] } };
  const refused = refusals(input, situation.placements).map(({ path }) => `refuse ${path.join('.')}`);
  const changes = planChanges({ ...input, wanted: situation.spec, cluster: { state: 'ready' } });
  return refused.length > 0 ? refused : changes.map(({ action, name }) => `${action} ${name}`);
}

test('the table has a rule for each field of the schema, in the sections that it goes into', () => {
  function missing(schema, rule, path: string): string[] {
    if (!rule) return [path];
    if (rule.each) return missing(entryOf(schema), rule.each, `${path}.*`);
    return Object.entries((rule.fields && fieldsOf(schema)) ?? {}).flatMap(([key, field]) =>
      missing(field, rule.fields[key], `${path}.${key}`),
    );
  }
  // These two are merged into the rest before a spec exists.
  expect(missing(fileSchema, FILE_RULE, '')).toEqual(['.extends', '.defaults']);
});

const machine = (group: object, more: object = {}) => ({ groups: { g: group }, ...more });
const disk = (fields: object) => machine({ volumes: { d: { size: 1024, mount: '/d', ...fields } } });
const ROLES = ['consul-server', 'nomad-server', 'nomad-client'];
const agent = (group: object, nomad: object = {}) =>
  machine({ count: 1, roles: ROLES, volumes: { d: { size: 1, mount: '/d' } }, ...group }, { nomad });
const pool = (roles: string[], taints: string[], demo: object = {}) => ({
  rancher: { hostname: 'rancher.example.com', clusters: { demo } },
  groups: { s: { roles: ['rancher-server'] }, p: { roles, kubernetes: { cluster: 'demo', taints } } },
});
const K8S = ['k8s-etcd', 'k8s-control-plane', 'k8s-worker'];
const TAINTS = ['a:NoSchedule', 'b:NoSchedule'];
const BLOCKS = ['10.0.0.0/8', '192.168.0.0/16'];
const job = (id: string) => ({ content: `job "${id}" {}` });

const SETS: [string, (order: <T>(items: T[]) => T[]) => object][] = [
  ['roles', (order) => agent({ roles: order(ROLES) })],
  ["a pool's roles and taints", (order) => pool(order(K8S), order(TAINTS))],
  [
    'packages and services',
    (order) => machine({ cloudInit: { packages: order(['a', 'b']), services: order(['a', 'b']) } }),
  ],
  ['written files', (order) => machine({ cloudInit: { writeFiles: order([{ path: '/a' }, { path: '/b' }]) } })],
  ['noProxy', (order) => machine({}, { network: { proxy: 'http://proxy:3128', noProxy: order(['a', 'b']) } })],
  ['rules', (order) => machine({ ingress: order([80, 443].map((ports) => ({ ports, cidrs: order(BLOCKS) }))) })],
  [
    'mount options and units',
    (order) => disk({ mountOptions: order(['noatime', 'nodev']), requiredBy: order(['a', 'b']) }),
  ],
  ['jobs', (order) => agent({}, { jobs: order([job('a'), job('b')]) })],
];

test.each(SETS)('another order of %s plans nothing', (_, file) => {
  expect(
    outcome(
      file((items) => items),
      file((items) => items.toReversed()),
    ),
  ).toEqual([]);
});

test.each([
  ['a duration', machine({}), machine({}, { backups: { every: '24h' }, certificates: { lifetime: '17520h' } })],
  ['a size', disk({}), disk({ size: '1TiB' })],
  ["a volume's defaults", disk({}), disk({ iops: 3000, throughput: 125, filesystem: 'xfs', devices: '/dev/xvdf' })],
  [
    "a group's defaults",
    machine({}),
    machine({ repair: 'manual', rootVolume: { iops: 3000 } }, { network: { vpc: 'default' } }),
  ],
  [
    "a client's defaults",
    agent({}),
    agent({ datacenter: 'dc1', nodePool: 'default', meta: {}, hostVolumes: 'd', repair: 'auto' }),
  ],
  [
    "a Kubernetes cluster's defaults",
    pool(K8S, []),
    pool(K8S, [], { distribution: 'rke2', cni: 'canal', ebsCsi: false }),
  ],
])('another spelling of %s plans nothing', (_, before, after) => expect(outcome(before, after)).toEqual([]));

test("writing out the image's size or the subnet's choice of address touches no node", () => {
  expect(outcome(machine({}), machine({ rootVolume: { size: 8 }, publicIp: false }))).toEqual(['update c']);
});

test('another order of commands is an edit', () => {
  const [before, after] = [
    ['a', 'b'],
    ['b', 'a'],
  ].map((runcmd) => machine({ cloudInit: { runcmd } }));
  expect(outcome(before, after)).toEqual(['update c', 'replace c-g-1']);
});

test('an order of roles that would change the default count is refused', () => {
  const roles = ['consul-server', 'vault-server'];
  expect(outcome(machine({ roles }), machine({ roles: roles.toReversed() }))).toEqual(['refuse groups.g.roles']);
});

test('a device name is refused where it would move a disk, and not where a new volume shifts the defaults', () => {
  const volumes = (more: object) => machine({ volumes: { d: { size: 1 }, ...more } });
  expect(outcome(volumes({}), volumes({ d: { size: 1, devices: '/dev/sdk' } }))).toEqual([
    'refuse groups.g.volumes.d.devices',
  ]);
  expect(outcome(volumes({}), volumes({ a: { size: 1 } }))).toEqual(['update c', 'update c-g-1', 'create c-g-1/a']);
});
