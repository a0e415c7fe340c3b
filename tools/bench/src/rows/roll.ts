import { join } from 'node:path';
import { consulAndNomad, type ClusterFile } from '../clusters.ts';
import { MODELLED } from '../model.ts';
import { inSeconds, times, whole, type Figure, type Row } from '../row.ts';
import { ROOT, run } from '../sandbox.ts';

export interface Roll {
  readonly seconds: number;
  readonly replaced: number;
  readonly rounds: number;
  readonly calls: number;
  readonly commands: number;
  /** The first round replaces one node, however many there are. */
  readonly firstRound: { readonly seconds: number; readonly calls: number };
}

/** A roll takes a modelled quarter of an hour, so it runs on the virtual clock, in a process of its own. */
export async function timedApply(files: readonly ClusterFile[]): Promise<Roll> {
  const input = JSON.stringify({ latency: MODELLED.latency, files });
  return JSON.parse(await run([process.execPath, join(ROOT, 'e2e/bench/timed-apply.ts')], { input })) as Roll;
}

async function roll(clients: number): Promise<Roll> {
  const first = consulAndNomad('bench', 5, clients, 'volumes');
  const client = { ...first.groups['client'], instanceType: 'c5.xlarge' };
  const measured = await timedApply([first, { ...first, groups: { ...first.groups, client } }]);
  if (measured.replaced !== clients) throw new Error(`${measured.replaced} of ${clients} clients were replaced.`);
  return measured;
}

const figure = (ours: Roll, name: string, other: { readonly seconds: number }, most: number): Figure => ({
  work: `Replace ${whole(ours.replaced)} clients, with defaults`,
  measured: `${inSeconds(ours.seconds)}, ${times(ours.seconds / other.seconds)}`,
  beside: `${name}: ${inSeconds(other.seconds)}`,
  target: `at most ${most}×`,
  met: ours.seconds <= most * other.seconds,
});

export const rolling =
  (few: number, many: number): Row =>
  async (log, turn) => {
    const [one, some, most] = await turn(
      'most',
      async () => [await roll(1), await roll(few), await roll(many)] as const,
    );
    log(`${whole(many)} clients: ${inSeconds(most.seconds)} on the virtual clock`);
    const lines = [one, some, most].map(({ replaced, seconds, rounds, calls, commands, firstRound }) => [
      whole(replaced),
      inSeconds(seconds),
      ...[rounds, calls, commands].map(whole),
      inSeconds(firstRound.seconds),
      whole(firstRound.calls),
    ]);
    return {
      figures: [
        figure(some, 'one round of one node', one.firstRound, 13),
        figure(most, `${whole(few)} clients`, some, 1.5),
      ],
      tables: [[['Clients', 'Time', 'Rounds', 'AWS calls', 'Commands', 'First round', 'Its calls'], ...lines]],
    };
  };
