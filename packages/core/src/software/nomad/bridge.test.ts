import { expect, test } from 'vitest';
import { clusterOf, GROUPS, member, settingsOf, specOf } from '../kit/testing/cluster.ts';
import { BRIDGE, CNI } from './bridge.ts';
import { nomad } from './nomad.ts';
import { JOBS_IN_MESH } from './sidecars.ts';

function revised(file: object = {}, placement: object = {}) {
  const cluster = clusterOf(file);
  const cni = { version: CNI.version, archives: { amd64: CNI.locate(CNI.version, 'amd64', undefined) } };
  const placements = { client: placement, server: placement };
  return { ...cluster, pins: { ...cluster.pins, placements, addons: { cni }, revisions: [BRIDGE.name] } };
}

const installed = (cluster, node = 'client-1') => nomad.node.install(cluster, member(cluster, node));
const hasCni = (cluster, node?: string) => installed(cluster, node).some(({ url }) => url?.endsWith('.tgz'));
const dockerOf = (cluster) =>
  JSON.parse(installed(cluster).find(({ path }) => path === '/etc/docker/drover.json').content);
const withVolume = {
  groups: { ...GROUPS, client: { ...GROUPS.client, volumes: { images: { size: 9, mount: '/var/lib/docker' } } } },
};

test('only the clients of a cluster that has the revision get the plugins, unless the file says no', () => {
  expect(hasCni(revised())).toBe(true);
  expect([hasCni(revised(), 'server-1'), hasCni(clusterOf()), hasCni(revised({ nomad: { cni: false } }))]).toEqual([
    false,
    false,
    false,
  ]);
});

test("the makers' archive is held to a known checksum, and a mirror's to the one beside it", () => {
  expect(CNI.locate(CNI.version, 'arm64', {})).toEqual({
    url: expect.stringMatching(/^https:\/\/github.com\/containernetworking\/.*-linux-arm64-v[\d.]+\.tgz$/),
    sha256: expect.stringMatching(/^[0-9a-f]{64}$/),
  });
  const url = 'https://mirror.test/v1.6.2/cni-plugins-linux-amd64-v1.6.2.tgz';
  expect(CNI.locate('1.6.2', 'amd64', { cni: 'https://mirror.test' })).toEqual({ url, checksums: `${url}.sha256` });
});

test.each([
  [['10.0.0.0/16'], undefined, undefined],
  [['172.31.0.0/16'], undefined, undefined],
  [['100.64.0.0/16', '172.26.0.0/16'], '192.168.224.0/20', undefined],
  [['172.17.128.0/20'], undefined, '192.168.208.1/20'],
  [['172.17.0.0/16', '172.26.0.0/16', '192.168.0.0/16'], '198.18.16.0/20', '198.18.0.1/20'],
])("among the VPC blocks %j, Nomad's bridge moves to %s and Docker's to %s", (vpcBlocks, subnet, bip) => {
  const cluster = revised({}, { vpcBlocks });
  expect([settingsOf(nomad, cluster, 'client-1').client.bridge_network_subnet, dockerOf(cluster).bip]).toEqual([
    subnet,
    bip,
  ]);
});

test.each([
  [512, 128],
  [8192, 819],
  [65_536, 1024],
])('a client with %d MiB reserves %d', (memory, reserved) => {
  expect(settingsOf(nomad, revised({}, { memory }), 'client-1').client.reserved).toEqual({
    cpu: 200,
    memory: reserved,
  });
});

test("the file's own reserve wins, and a cluster without the revision has none", () => {
  const own = revised({ nomad: { config: { client: { reserved: { memory: 64 } } } } });
  expect(settingsOf(nomad, own, 'client-1').client.reserved).toEqual({ cpu: 200, memory: 64 });
  expect(settingsOf(nomad, clusterOf(), 'client-1').client.reserved).toBeUndefined();
});

test("Docker's volume holds its images, and is not offered to jobs", () => {
  expect(dockerOf(revised(withVolume)).features).toEqual({ 'containerd-snapshotter': false });
  expect(settingsOf(nomad, revised(withVolume), 'client-1').client.host_volume).toBeUndefined();
});

test.each([
  ['job "a" { group "g" { network { mode = "bridge" } } }', true, false],
  ['{"Job":{"ID":"a","TaskGroups":[{"Networks":[{"Mode": "bridge"}],"Services":[{"Connect": {}}]}]}}', true, true],
  ['job "a" { group "g" { service { connect { native = true } } } }', false, true],
  ['job "a" { group "g" { task "t" { config { network_mode = "bridge" } } disconnect {} } }', false, false],
])('the job %s needs the bridge: %s, and the mesh: %s', (content, bridge, mesh) => {
  const spec = { ...specOf(), nomad: { jobs: [{ content }] } };
  expect([BRIDGE.isNeededBy(spec), JOBS_IN_MESH.isNeededBy(spec)]).toEqual([bridge, mesh]);
});
