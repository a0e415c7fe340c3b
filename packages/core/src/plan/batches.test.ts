import { expect, test } from 'vitest';
import { parseSpec } from '../cluster-file/parse.ts';
import { meanTheSame } from './edits.ts';
import { roundsOf } from './round-count.ts';
import { nextRound } from './rounds.ts';
import { editing } from './testing/situations.ts';
import { nodeWork } from './work.ts';

const SERVER = { s: { count: 1, roles: ['consul-server', 'nomad-server'] } };
const clients = (count: number, more = {}) => ({ count, roles: ['nomad-client'], ...more });

/** All these groups get another instance type. Their nodes take three zones in turn. */
function rolling(groups: Record<string, object>, nodes = {}) {
  const changed = Object.entries(groups).map(([name, group]) => [name, { ...group, instanceType: 'c5.xlarge' }]);
  const situation = editing(
    { groups: { ...SERVER, ...groups } },
    { groups: { ...SERVER, ...Object.fromEntries(changed) } },
    nodes,
  );
  for (const node of situation.nodes) Object.assign(node, { zone: 'abc'[(node.index - 1) % 3] });
  return situation;
}

const MARK = { create: '+', remove: '-' };
const shown = (round) => round.map(({ action, node }) => `${MARK[action] ?? ''}${node.group}${node.index}`).join(' ');
const rounds = (situation) => [...roundsOf(situation, nodeWork(situation))];
const sizes = (group: object) => rounds(rolling({ g: group })).map(({ length }) => length);

test('a roll begins with one node, and then takes 10% of the clients, or what the file says', () => {
  expect(sizes(clients(100))).toEqual([1, ...Array(9).fill(10), 9]);
  expect(sizes(clients(3))).toEqual([1, 1, 1]);
  expect(sizes({ count: 20 })).toEqual(Array(20).fill(1));
  expect(sizes({ count: 9, maxUnavailable: '25%' })).toEqual([1, 2, 2, 2, 2]);
});

test('no round takes all of a zone, unless that is one node', () => {
  expect(rounds(rolling({ g: { count: 6, maxUnavailable: '100%' } })).map(shown)).toEqual(['g1', 'g2 g3 g4', 'g5 g6']);
  expect(rounds(rolling({ g: { count: 3, maxUnavailable: 3 } })).map(shown)).toEqual(['g1', 'g2 g3']);
});

test('no round takes all the copies of a job, unless they share a node', () => {
  const situation = rolling({ g: clients(9, { maxUnavailable: 3 }) }, { 'c-g-1': { instanceType: 'c5.xlarge' } });
  const copies = [new Set(['c-g-2', 'c-g-3']), new Set(['c-g-4'])];
  expect(shown(nextRound(situation, nodeWork(situation), new Set(), new Set(), { copies }))).toBe('g2 g4 g5');
});

test('independent groups roll side by side, and the clients of one pool in turn', () => {
  const groups = { a: clients(1), b: clients(1), c: clients(1, { nodePool: 'gpu' }), d: { count: 2 } };
  expect(rounds(rolling(groups)).map(shown)).toEqual(['a1 c1 d1', 'b1 d2']);
});

test('with maxSurge no round takes more nodes than were added, and those go last', () => {
  const expected = ['+g6', 'g1', '+g7', 'g2 g3', 'g4 g5', '-g6 -g7'];
  expect(rounds(rolling({ g: { count: 5, maxSurge: '25%' } })).map(shown)).toEqual(expected);
  expect(rounds(rolling({ g: { count: 5, maxSurge: 2, maxUnavailable: 4 } })).map(shown)).toEqual(expected);
});

test('by default only a client whose jobs would not fit gets a surge node, in its own zone', () => {
  const first = (group: object, crowded: string[]) => {
    const situation = rolling({ g: group }, { 'c-g-1': { instanceType: 'c5.xlarge' } });
    return nextRound(situation, nodeWork(situation), new Set(), new Set(), { crowded });
  };
  expect(first(clients(20), ['c-g-3'])).toMatchObject([{ node: { name: 'c-g-21', surge: true }, zone: 'c' }]);
  expect(shown(first(clients(20), []))).toBe('g2 g3');
  expect(shown(first(clients(20, { maxSurge: 0 }), ['c-g-3']))).toBe('g2 g3');
});

test('leaving maxUnavailable out is no edit of the 1 that release 0.1 wrote, nor is writing out the default', () => {
  const spec = (maxUnavailable?) =>
    parseSpec({ name: 'c', groups: { ...SERVER, g: clients(100, { maxUnavailable }) } });
  expect([meanTheSame(spec(1), spec()), meanTheSame(spec(), spec('10%'))]).toEqual([true, true]);
  expect([meanTheSame(spec(), spec(1)), meanTheSame(spec(2), spec())]).toEqual([false, false]);
});

test.each([
  [{ maxUnavailable: 0 }, /must be at least 1/],
  [{ maxUnavailable: '0%' }, /"0%" is not a number of nodes or a percentage/],
  [{ maxSurge: '150%' }, /"150%" is not a number of nodes or a percentage/],
  [{ maxSurge: 1, roles: ['consul-server'] }, /servers are replaced one by one/],
  [{ maxSurge: 1, privateIps: ['10.0.0.5'] }, /has no address for node 2/],
])('%o is refused', (group, message) => {
  expect(() => parseSpec({ name: 'c', groups: { g: { count: 1, ...group } } })).toThrow(message);
});
