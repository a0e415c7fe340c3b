import { expect, it } from 'vitest';
import { clusterOf, GROUPS, problemsIn, settingsOf } from '../../kit/testing/cluster.ts';
import { nomad } from '../nomad.ts';
import { UNPRIVILEGED } from './privileged.ts';

const file = (ebs: object) => ({
  nomad: { csi: { ebs } },
  groups: { ...GROUPS, server: { count: 1, roles: [...GROUPS.server.roles, 'nomad-client'], datacenter: 'core' } },
});

it("only the clients in the plugin's datacenters get privileged containers and a way to its role", () => {
  const plain = clusterOf(file({ datacenters: ['dc1'] }));
  const cluster = { ...plain, pins: { ...plain.pins, revisions: [UNPRIVILEGED.name] } };
  const privileged = (name: string) => settingsOf(nomad, cluster, name).plugin?.docker?.config?.allow_privileged;
  expect(['client-1', 'server-1'].map(privileged)).toEqual([true, undefined]);
  expect(nomad.aws.workloadRoles(cluster)).toMatchObject({ 'nomad.csi': { groups: ['client'] } });
});

it('the plugin is refused on a server, unless the file allows it', () => {
  expect(problemsIn(file({}))).toEqual([expect.stringContaining('covers the servers of the group server')]);
  expect(problemsIn(file({ allowOnServers: true }))).toEqual([]);
});
