import type { NodeRecord } from '../model/records.ts';
import { nextRound } from './rounds.ts';
import type { Situation } from './situation.ts';
import { surgeNotes } from './surge.ts';
import type { Work } from './work.ts';

/** Walks through the rounds that this work takes, unless the jobs that run then ask for smaller ones or for a surge. */
export function* roundsOf(situation: Situation, all: readonly Work[], leaders = new Set<string>()): Generator<Work[]> {
  const nodes = new Map<string, NodeRecord>(situation.nodes.map((node) => [node.name, node]));
  const work = new Set(all);
  while (work.size > 0) {
    const round = nextRound({ ...situation, nodes: [...nodes.values()] }, [...work], leaders);
    yield round;
    for (const one of round) {
      const { node, record, action, zone } = one;
      work.delete(one);
      if (action === 'remove') nodes.delete(node.name);
      else nodes.set(node.name, { zone, ...record, ...node, phase: 'ready', generation: 0, readyWith: 'the file' });
      if (action === 'create' && node.surge) work.add({ ...one, action: 'remove', record: nodes.get(node.name) });
    }
  }
}

export const roundNotes = (situation: Situation, work: readonly Work[], rounds = 0): string[] => [
  ...(rounds > 1 ? [`The nodes change in ${rounds} rounds.`] : []),
  ...surgeNotes(situation, work),
];
