import { expect, test } from 'vitest';
import { clusterOf, GROUPS, problemsIn, settingsOf, specOf } from '../kit/testing/cluster.ts';
import { nomad } from '../nomad/nomad.ts';
import { consul } from '../registry.ts';
import { consulWorkloads, intentionChanges } from './intentions.ts';
import { sidecarPorts } from './mesh.ts';

const to = (destination: string, action = 'allow') => ({ source: 'web', destination, action });
const held = (DestinationName: string, more = {}) => ({
  ...{ ID: `${DestinationName}-id`, SourceName: 'web', DestinationName, Action: 'allow', Description: 'ours', ...more },
});
const fileWith = (...intentions: object[]) => ({ consul: { intentions } });

const WANTED = [to('same'), to('new'), to('denied', 'deny'), to('adopted')];
const PRESENT = [
  ...[held('same'), held('denied'), held('dropped'), held('new', { SourcePeer: 'other' })],
  ...[held('adopted', { Description: '' }), held('by-hand', { Description: '' })],
];
const calls = (byName: boolean) =>
  intentionChanges(WANTED, PRESENT, { mark: 'ours', byName }).map(
    ({ method, path }) => `${method} ${path.replace('/v1/connect/intentions', '')}`,
  );

test("only what differs is written, and only the cluster's own intentions are removed", () => {
  expect(calls(true)).toEqual([
    ...['new', 'denied', 'adopted'].map((name) => `PUT /exact?source=web&destination=${name}`),
    'DELETE /exact?source=web&destination=dropped',
  ]);
  expect(calls(false)).toEqual(['POST ', 'PUT /denied-id', 'PUT /adopted-id', 'DELETE /dropped-id']);
});

test('the plan names each intention that comes, changes or goes', () => {
  const [was, is] = [fileWith(to('a'), to('b'), to('c')), fileWith(to('d'), to('b', 'deny'), to('a'))].map(specOf);
  const lines = consulWorkloads.plan(was, is).map(({ action, name }) => `${action} ${name}`);
  expect(lines).toEqual(['create web to d', 'update web to b', 'remove web to c']);
});

test.each([
  [fileWith(to('a'), to('a', 'deny')), /^consul.intentions.1: repeats web to a$/],
  [fileWith(to('a*')), /^consul.intentions.0.destination: .*name of a service/],
  [{ ...fileWith(to('a')), groups: { plain: { count: 1 } } }, /^consul.intentions: need Consul/],
])('%j is refused', (file, problem) => {
  expect(problemsIn(file)).toEqual([expect.stringMatching(problem)]);
});

test.each([
  ['2.1.0', { grpc_tls: 8503 }, '/etc/consul.d/tls/ca.pem'],
  ['1.8.7', { grpc: 8503 }, undefined],
])("Nomad's sidecars find the gRPC port of Consul %s", (version, ports, caFile) => {
  const older = clusterOf({}, { consul: version });
  const cluster = { ...older, pins: { ...older.pins, revisions: ['mesh'] } };
  expect(settingsOf(consul, cluster, 'client-1').ports).toEqual({ http: -1, https: 8501, ...ports });
  const { grpc_address, grpc_ca_file } = settingsOf(nomad, cluster, 'client-1').consul;
  expect([grpc_address, grpc_ca_file]).toEqual(['127.0.0.1:8503', caFile]);
});

test('sidecars outside Nomad get their ports once the file has intentions', () => {
  const groups = { ...GROUPS, db: { count: 1, roles: ['consul-client'] } };
  expect(sidecarPorts(specOf({ groups }))).toEqual([]);
  expect(sidecarPorts(specOf({ groups, ...fileWith(to('db')) }))).toMatchObject([
    { ports: { from: 21_000, to: 21_255 }, groups: ['db'], sources: expect.arrayContaining(['client']) },
  ]);
});
