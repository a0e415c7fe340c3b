import { describe, expect, it } from 'vitest';
import { clusterOf, GROUPS, secrets, settingsOf } from '../kit/testing/cluster.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { INTRODUCTIONS, tooOldToJoin } from './admission.ts';
import { NOMAD } from './agent.ts';
import { introduceAgain, introduceClients } from './introduction.ts';
import { nomad } from './nomad.ts';

const revised = (cluster) => ({ ...cluster, pins: { ...cluster.pins, revisions: [INTRODUCTIONS.name] } });
const enforcement = (cluster) => settingsOf(nomad, cluster, 'server-1').server.client_introduction?.enforcement;
const LENIENT = { nomad: { config: { server: { client_introduction: { enforcement: 'warn' } } } } };

it('servers are strict from 1.11 on, once the cluster has the revision, unless the file says otherwise', () => {
  expect(enforcement(revised(clusterOf()))).toBe('strict');
  expect(enforcement(revised(clusterOf({}, { nomad: '1.10.5' })))).toBeUndefined();
  expect(enforcement(clusterOf())).toBeUndefined();
  expect(enforcement(revised(clusterOf(LENIENT)))).toBe('warn');
});

it('a release without tokens cannot join servers that are strict', () => {
  expect(tooOldToJoin('1.10.5', revised(clusterOf()))?.hint).toContain('1.11.0');
  expect(tooOldToJoin('1.11.3', revised(clusterOf()))).toBeUndefined();
  expect(tooOldToJoin('1.10.5', revised(clusterOf(LENIENT)))).toBeUndefined();
  expect(tooOldToJoin('1.10.5', clusterOf())).toBeUndefined();
});

describe('introduction tokens', () => {
  /** Nomad's stand-in answers with a token that names the pool. */
  function sessionWith(standing: (name: string) => string, refusal?: object) {
    const cluster = clusterOf({ groups: { ...GROUPS, batch: { ...GROUPS.client, nodePool: 'batch' } } });
    const [done, sent, clock] = [new Map(), [], { now: 0 }];
    const answer = ({ body }) =>
      refusal ?? { status: 200, output: JSON.stringify({ JWT: `for ${JSON.parse(body ?? '{}').NodePool}` }) };
    const session = {
      ...{ ...cluster, secrets, reachable: async (nodes) => nodes, now: () => clock.now },
      members: cluster.members.map((node) => ({ ...node, standing: standing(node.name) })),
      once: async (label, work) => (done.has(label) ? done : done.set(label, await work())).get(label),
      poll: (_label, _seconds, attempt) => attempt(),
      run: async (_label, tasks) => tasks.map(({ actions }) => (sent.push(...actions), actions.map(answer))),
    };
    return { session, sent, clock };
  }

  it('are made once for each pool, and go only to new clients of that pool', async () => {
    const { session, sent } = sessionWith((name) => (name === 'shop-client-1' ? 'serving' : 'new'));
    const actionsFor = await introduceClients(session, session.members);
    const given = session.members.flatMap((node) => actionsFor(node).map(({ content }) => `${node.name} ${content}`));
    expect(given).toEqual(['shop-client-2 for default', 'shop-batch-1 for batch', 'shop-batch-2 for batch']);
    expect(sent).toHaveLength(2);
  });

  it('are not asked of servers that are still being upgraded', async () => {
    const { session } = sessionWith(() => 'new', {
      status: 500,
      output: 'all servers should be running version 1.11.0',
    });
    expect(session.members.flatMap(await introduceClients(session, session.members))).toEqual([]);
  });

  it('reach a forgotten client only after it has started without one', async () => {
    const { session, sent, clock } = sessionWith(() => 'serving');
    const attempt = async () => {
      await introduceAgain(new ServerApi(session, NOMAD), session.members.slice(-1));
      return sent
        .splice(0)
        .flatMap((action) => (action.do === 'http' ? [] : (action.content ?? action.state ?? action.do)));
    };
    expect(await attempt()).toEqual(['remove', 'restarted']);
    expect(await attempt()).toEqual([]);
    clock.now += 15_000;
    expect(await attempt()).toEqual(['for batch', 'restarted']);
    expect(await attempt()).toEqual([]);
  });
});
