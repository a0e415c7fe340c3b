import { join } from 'node:path';
import { DEMAND_CHECK_SECONDS } from '@drover/core/model';
import { consulAndNomad } from '../clusters.ts';
import { MODELLED } from '../model.ts';
import { inSeconds, times, type Row } from '../row.ts';
import { ROOT, run } from '../sandbox.ts';

/** In seconds. */
interface Growth {
  readonly idleCheck: number;
  readonly check: number;
  /** From the start of the operation until the allocation runs. */
  readonly launch: number;
}

const MOST = 3;

/** Most of the time is waiting, so it runs on the virtual clock, in a process of its own. */
async function grow(): Promise<Growth> {
  const fixed = consulAndNomad('bench', 5, 0, 'volumes');
  const client = { ...fixed.groups['client'], count: undefined, autoscale: { min: 0, max: 10 } };
  const file = { ...fixed, groups: { ...fixed.groups, client } };
  const input = JSON.stringify({ latency: MODELLED.latency, file, checkSeconds: DEMAND_CHECK_SECONDS });
  return JSON.parse(await run([process.execPath, join(ROOT, 'e2e/bench/timed-growth.ts')], { input })) as Growth;
}

export const autoscale: Row = async (_log, turn) => {
  const { idleCheck, check, launch } = await turn('most', grow);
  // At worst the job comes just after a check, and waits a whole interval for the next.
  const [seconds, boot] = [DEMAND_CHECK_SECONDS + check + launch, MODELLED.latency.ssmRegistration];
  return {
    figures: [
      {
        work: 'From a blocked job to its allocation running on a new node, at worst',
        measured: `${inSeconds(seconds)}, ${times(seconds / boot)}`,
        beside: `an instance's time to reach SSM: ${inSeconds(boot)}`,
        target: `at most ${MOST}×`,
        met: seconds <= MOST * boot,
      },
    ],
    tables: [
      [
        ['Wait for the check', 'The check', 'Launch until it runs', 'A check with no job waiting'],
        [DEMAND_CHECK_SECONDS, check, launch, idleCheck].map((one) => inSeconds(one)),
      ],
    ],
  };
};
