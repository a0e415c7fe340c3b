import { describe, expect, it } from 'vitest';
import { DroverError } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import { CONSUL } from '../consul/agent.ts';
import { clusterOf, configured, GROUPS, member, secrets, settingsOf } from '../kit/testing/cluster.ts';
import { nomad } from '../nomad/nomad.ts';
import { consul } from '../registry.ts';
import { serverId } from './servers.ts';

/** Servers with these standings, and clients that serve. */
function clusterWith(standings: string[], server: object = {}) {
  const cluster = clusterOf({ groups: { ...GROUPS, server: { ...GROUPS.server, ...server } } });
  const members = cluster.members.flatMap((node) => {
    const standing = node.group === 'server' ? standings[node.index - 1] : 'serving';
    return standing ? [{ ...node, standing }] : [];
  });
  return { ...cluster, members };
}

/** `health` has a letter for each server: a healthy voter, a sick one, or one with no vote. Polls give up at once. */
async function guard(health: string, departing: string, reason: string, standings = [...health].map(() => 'serving')) {
  const cluster = clusterWith(standings, { count: 5 });
  const Servers = [...health].map((letter, at) => ({
    ID: serverId(CONSUL, secrets, cluster.members[at]),
    Name: cluster.members[at].name,
    Healthy: letter !== 's',
    Voter: letter !== 'n',
    Leader: at === 0,
  }));
  const answer = health.includes('h')
    ? { status: health.includes('s') ? 429 : 200, output: JSON.stringify({ Servers }) }
    : { status: 500, output: 'No cluster leader' };
  const asked: string[] = [];
  const session = {
    ...cluster,
    secrets,
    reachable: async (nodes) => nodes,
    run: async (_, [{ node }]) => (asked.push(node.name), [[answer]]),
    async poll(_, __, attempt) {
      const result = await attempt();
      if (result instanceof NotYet) throw new DroverError(result.failure);
    },
  };
  const departures = [{ node: member(cluster, departing), reason, dead: false }];
  const failure = await consul.rounds.guard(session, departures).catch((error) => error.failure);
  return { failure, asked };
}

describe('the guard', () => {
  it.for([
    ['hhh', 'server-1', 'replace', undefined],
    ['hhhhs', 'server-1', 'replace', undefined],
    ['hhs', 'server-3', 'replace', undefined],
    ['hhs', 'client-1', 'remove', undefined],
    ['hh', 'server-2', 'remove', undefined],
    ['s', 'server-1', 'restart', undefined],
    ['hhs', 'server-2', 'restart', 'QUORUM_AT_RISK'],
    ['hhs', 'server-2', 'remove', 'QUORUM_AT_RISK'],
    ['hhn', 'server-2', 'replace', 'QUORUM_AT_RISK'],
    ['hhn', 'server-2', 'restart', 'QUORUM_AT_RISK'],
    ['hhhs', 'server-2', 'remove', 'QUORUM_AT_RISK'],
    ['hs', 'server-1', 'remove', 'QUORUM_AT_RISK'],
    ['sss', 'server-1', 'restart', 'QUORUM_LOST'],
    ['sss', 'client-1', 'remove', 'QUORUM_LOST'],
  ])('with the servers %s, lets %s %s unless %s', async ([health, node, reason, code]) => {
    expect((await guard(health, node, reason)).failure?.code).toBe(code);
  });

  it('names the server to mend, and the way back from a lost quorum', async () => {
    expect((await guard('hhs', 'server-1', 'replace')).failure.hint).toContain('Fix shop-server-3');
    expect((await guard('sss', 'server-1', 'replace')).failure.hint).toContain('drover restore shop');
  });

  it('asks no server that is dead, leaving or new while one serves', async () => {
    const { asked } = await guard('hhhhh', 'client-1', 'remove', ['dead', 'leaving', 'new', 'serving', 'serving']);
    expect(asked).toEqual(['shop-server-4']);
  });
});

describe('a new server', () => {
  const expected = (standings: string[]) => [
    settingsOf(consul, clusterWith(standings), 'server-1').bootstrap_expect,
    settingsOf(nomad, clusterWith(standings), 'server-1').server.bootstrap_expect,
  ];

  it('may found a cluster only if no server has served', () => {
    expect(expected(['new', 'new', 'new'])).toEqual([3, 3]);
    expect(expected(['new', 'new', 'serving'])).toEqual([undefined, undefined]);
  });

  it.for([consul, nomad])("overrules $name's peers only if it is the only one", (software) => {
    const peers = (...standings: string[]) =>
      configured(software, clusterWith(standings, { volumes: { state: { size: 1, mount: '/s' } } }), 'server-1')
        .filter(({ path }) => path?.endsWith('/raft/peers.json'))
        .map((action) => action.do);
    expect([peers('new'), peers('serving'), peers('new', 'serving')]).toEqual([['file'], ['remove'], ['remove']]);
  });

  it.for([
    [3, 1, 1],
    [3, 2, 2],
    [3, 3, 3],
    [5, 3, 4],
    [5, 4, 4],
    [7, 4, 6],
  ])(
    'of %i servers, %i survivors list %i voters, so that none is elected without the latest writes',
    ([count, left, voters]) => {
      const cluster = clusterOf({ groups: { server: { count, roles: ['consul-server'] } } });
      const members = cluster.members.map((node) => ({ ...node, standing: 'new', adopted: node.index <= left }));
      const { content } = configured(consul, { ...cluster, members }, 'server-1').find(({ path }) =>
        path?.endsWith('peers.json'),
      );
      expect(new Set(JSON.parse(content).map(({ address }) => address)).size).toBe(voters);
    },
  );

  it.for([consul, nomad])("restarts $name's clients only if they know no other", (software) => {
    const restarts = (...standings: string[]) => {
      const cluster = clusterWith(standings);
      return software.node
        .refresh(cluster, member(cluster, 'client-1'), secrets)
        .some((action) => action.do === 'unit');
    };
    expect([restarts('new'), restarts('serving'), restarts('new', 'serving')]).toEqual([true, false, false]);
  });
});
