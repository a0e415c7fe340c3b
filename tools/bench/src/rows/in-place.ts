import { cluster } from '../clusters.ts';
import { inSeconds, times, whole, type Row } from '../row.ts';
import { timedApply, type Roll } from './roll.ts';

const LEAST = 5;

async function change(count: number, edit: object, replaced: number): Promise<Roll> {
  const fileWith = (more: object) => {
    const cloudInit = { configFiles: { '/etc/app.conf': 'workers = 2' }, ...more };
    return cluster('bench', { app: { count, disposable: true, maxUnavailable: '100%', cloudInit } });
  };
  const measured = await timedApply([fileWith({}), fileWith(edit)]);
  if (measured.replaced !== replaced) throw new Error(`${measured.replaced} machines were replaced, not ${replaced}.`);
  return measured;
}

export const changingInPlace =
  (count: number): Row =>
  async (_log, turn) => {
    const [edited, replaced] = await turn(
      'most',
      async () =>
        [
          await change(count, { configFiles: { '/etc/app.conf': 'workers = 8' } }, 0),
          await change(count, { runcmd: ['true'] }, count),
        ] as const,
    );
    const line = (name: string, { seconds, rounds, calls, commands }: Roll): string[] => [
      name,
      inSeconds(seconds),
      ...[rounds, calls, commands].map(whole),
    ];
    const figure = {
      work: `Change one file on ${whole(count)} machines, at \`maxUnavailable: 100%\``,
      measured: `${inSeconds(edited.seconds)}, ${times(replaced.seconds / edited.seconds)} as fast`,
      beside: `replacing them: ${inSeconds(replaced.seconds)}`,
      target: `${LEAST}× as fast`,
      met: replaced.seconds >= LEAST * edited.seconds,
    };
    const headings = ['Change', 'Time', 'Rounds', 'AWS calls', 'Commands'];
    return { figures: [figure], tables: [[headings, line('In place', edited), line('By replacement', replaced)]] };
  };
