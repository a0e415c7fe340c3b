import { describe, expect, test } from 'vitest';
import { REPLACEMENT_REQUESTED } from '../model/records.ts';
import { planChanges } from './plan.ts';
import { refusals as refusalsOf } from './refusals.ts';
import { roundsOf } from './round-count.ts';
import { withRequest } from './situation.ts';
import { editing } from './testing/situations.ts';
import { nodeWork } from './work.ts';

const file = (server: object = {}, client: object = {}, more: object = {}) => ({
  groups: {
    s: { count: 3, roles: ['consul-server'], volumes: { state: { size: 8, mount: '/data' } }, ...server },
    c: { count: 3, roles: ['consul-client'], ...client },
  },
  ...more,
});

const rounds = (situation, leaders: string[] = []) =>
  [...roundsOf(situation, nodeWork(situation), new Set(leaders))].map((round) =>
    round.map(({ action, node }) => `${action} ${node.name}`).join(', '),
  );

describe('rounds', () => {
  test('an unchanged file, a new tag or a new rule disturbs no node', () => {
    expect(rounds(editing(file(), file()))).toEqual([]);
    expect(
      rounds(editing(file(), file({ tags: { a: 'b' } }, {}, { network: { allowedInboundCidrs: ['10.0.0.0/8'] } }))),
    ).toEqual([]);
  });

  test('servers go one at a time with the leader last, then clients by maxUnavailable', () => {
    const type = { instanceType: 'c5.xlarge' };
    expect(rounds(editing(file(), file(type, { ...type, maxUnavailable: 2 })), ['c-s-1'])).toEqual([
      'replace c-s-2',
      'replace c-s-3',
      'replace c-s-1',
      'replace c-c-1',
      'replace c-c-2, replace c-c-3',
    ]);
  });

  test('a dropped group leaves only after its successor has come', () => {
    const { s, c } = file().groups;
    expect(rounds(editing(file(), { groups: { t: s, d: c } }))).toEqual([
      ...['create c-t-1', 'create c-t-2', 'create c-t-3', 'remove c-s-3', 'remove c-s-2', 'remove c-s-1'],
      'create c-d-1, create c-d-2, create c-d-3',
      ...['remove c-c-3', 'remove c-c-2', 'remove c-c-1'],
    ]);
  });

  test('an instance that was never seen running is replaced when its volumes change', () => {
    const launched = { 'c-c-1': { phase: 'launched', readyWith: undefined } } as const;
    expect(rounds(editing(file(), file({}, { volumes: { d: { size: 1 } } }), launched))[0]).toBe('replace c-c-1');
  });

  test('a node whose replacement was asked for comes first, but after a server that is down', () => {
    const [asked, type] = [{ condemned: REPLACEMENT_REQUESTED }, { instanceType: 'c5.xlarge' }];
    const first = (nodes) => rounds(editing(file(), file(type), nodes))[0];
    expect(first({ 'c-s-3': asked })).toBe('replace c-s-3');
    expect(first({ 'c-c-1': { readyWith: undefined }, 'c-c-2': asked })).toBe('update c-c-1, replace c-c-2');
    expect(first({ 'c-s-1': { broken: 'gone' }, 'c-s-3': asked })).toBe('replace c-s-1');
  });

  test('a request for a replacement lapses unless its node has begun to leave', () => {
    const earlier = {
      'c-s-1': { condemned: REPLACEMENT_REQUESTED },
      'c-s-2': { condemned: REPLACEMENT_REQUESTED, leaving: 'replace' },
    };
    const marked = withRequest(editing(file(), file(), earlier).nodes, 'c-c-1').filter(({ condemned }) => condemned);
    expect(marked.map(({ name }) => name).sort()).toEqual(['c-c-1', 'c-s-2']);
  });

  test('dead nodes are replaced before a healthy server is touched', () => {
    const dead = { 'c-s-3': { broken: 'gone' }, 'c-c-1': { broken: 'gone' } };
    expect(rounds(editing(file(), file({}, {}, { consul: { version: '1.10.0' } }), dead)).slice(0, 2)).toEqual([
      'replace c-s-3, replace c-c-1',
      'restart c-s-1',
    ]);
  });
});

describe('refusals', () => {
  const refusals = (situation, before) => refusalsOf({ situation, kept: { volumes: [] } }, before);
  const state = (more: object) => ({ volumes: { state: { size: 8, mount: '/data', ...more } } });
  const gone = { broken: 'gone' };
  test.each([
    ['groups.s.volumes.state.size', editing(file(), file(state({ size: 4 })))],
    ['groups.s.volumes.state.filesystem', editing(file(), file(state({ filesystem: 'ext4' })))],
    ['groups.s.volumes.state', editing(file(), file({ volumes: {} }))],
    ['groups.c.roles', editing(file(), file({}, { roles: [] }))],
    ['consul.version', editing(file(), file({}, {}, { consul: { version: '1.8.7' } }))],
    ['groups.s', editing(file(), file(), { 'c-s-1': gone, 'c-s-2': gone })],
  ])('%s', (path, situation) => {
    expect(refusals(situation, situation.placements).map((problem) => problem.path.join('.'))).toEqual([path]);
  });

  test('another VPC, or no subnet in the zone of a volume', () => {
    const situation = editing(file(), file());
    const { s } = situation.placements;
    const moved = (change: object) =>
      refusals({ ...situation, placements: { ...situation.placements, s: { ...s, ...change } } }, situation.placements);
    expect(moved({ vpcId: 'vpc-2' })).toMatchObject([{ path: ['groups', 's', 'vpc'] }]);
    expect(moved({ subnets: [{ ...s.subnets[0], zone: 'b' }] })).toMatchObject([{ path: ['groups', 's', 'subnets'] }]);
  });

  test('a server that has started counts towards the quorum before it is ready', () => {
    const situation = editing(file(), file(), { 'c-s-1': { phase: 'started', readyWith: undefined }, 'c-s-2': gone });
    expect(refusals(situation, situation.placements)).toEqual([]);
  });

  test('1.10 is newer than 1.9, and one dead server of three leaves a quorum', () => {
    const situation = editing(file(), file({}, {}, { consul: { version: '1.10.0' } }), { 'c-s-1': gone });
    expect(refusals(situation, situation.placements)).toEqual([]);
  });
});

describe('consent', () => {
  const needs = (before: object, after: object) => {
    const situation = editing({ groups: { g: before } }, { groups: { g: { ...before, ...after } } });
    return planChanges({ situation, wanted: situation.spec, kept: { volumes: [] } }).flatMap(
      (change) => change.needs ?? [],
    );
  };
  const lone = { count: 1, roles: ['consul-server'] };
  const type = { instanceType: 'c5.xlarge' };

  test('for a lone server that is dead, though the file asks for three', () => {
    const situation = editing(
      { groups: { g: lone } },
      { groups: { g: { ...lone, count: 3 } } },
      { 'c-g-1': { broken: 'gone' } },
    );
    expect(
      planChanges({ situation, wanted: situation.spec, kept: { volumes: [] } }).flatMap(({ needs = [] }) => needs),
    ).toEqual(['delete-volumes']);
  });

  test.each([
    ['a machine with no roles', { count: 1 }, type, ['allow-replace']],
    [
      'a lone server with a state volume',
      { ...lone, volumes: { state: { size: 8, mount: '/d' } } },
      type,
      ['allow-downtime'],
    ],
    ['a lone server without one', lone, type, ['allow-downtime', 'delete-volumes']],
    ['one of three servers', { ...lone, count: 3 }, type, []],
    ['a retained volume', { count: 1, disposable: true, volumes: { d: { size: 1 } } }, { count: 0 }, []],
    [
      'a volume with retain: false',
      { count: 1, volumes: { d: { size: 1, retain: false } } },
      { count: 0 },
      ['allow-remove', 'delete-volumes'],
    ],
  ])('for %s', (_name, before, after, expected) => expect(needs(before, after)).toEqual(expected));
});
