import { describe, expect, it } from 'vitest';
import { clusterOf, member, secrets } from '../kit/testing/cluster.ts';
import { nomad } from './nomad.ts';

/** Forgets the dead second and third servers through the first, whose gossip has `others`. Returns the changes asked for. */
async function forget(others: Record<string, string>) {
  const whole = clusterOf();
  const dead = [member(whole, 'server-2'), member(whole, 'server-3')];
  const members = whole.members.map((node) => ({ ...node, standing: dead.includes(node) ? 'dead' : 'serving' }));
  const Members = Object.entries({ 'server-1': 'alive', ...others }).map(([name, Status]) => ({
    Name: `shop-${name}.global`,
    Status,
  }));
  const changes: URL[] = [];
  const answer = ({ method, url }) => {
    if (method !== 'GET') changes.push(new URL(url));
    return { status: 200, output: JSON.stringify(url.endsWith('/members') ? { Members } : { Servers: [] }) };
  };
  const session = {
    ...{ ...whole, members, secrets },
    reachable: async (nodes) => nodes,
    run: async (_, [{ actions }]) => [actions.map(answer)],
    once: (_, work) => work(),
    poll: (_, __, attempt) => attempt(),
  };
  await nomad.rounds.forget(
    session,
    dead.map((node) => ({ node, reason: 'replace', dead: true })),
  );
  return {
    forcedOut: changes.flatMap(({ searchParams }) => searchParams.get('node') ?? []),
    removedPeers: changes.filter(({ pathname }) => pathname === '/v1/operator/raft/peer').length,
  };
}

describe('a dead Nomad server', () => {
  it.for(['failed', 'left', 'alive'])('is forced out of a gossip that lists it as %s', async (status) => {
    expect(await forget({ 'server-2': status })).toEqual({ forcedOut: ['shop-server-2.global'], removedPeers: 2 });
  });

  it('is not forced out of a gossip that does not know it, which would hold up its successor', async () => {
    expect(await forget({})).toEqual({ forcedOut: [], removedPeers: 2 });
  });
});
