import { DroverError } from '../errors.ts';
import { withdrawNodes } from '../resources/elb/withdraw.ts';
import type { Session } from '../software/kit/session.ts';
import type { Software } from '../software/kit/software.ts';
import { softwareIn } from '../software/registry.ts';
import { KEY } from '../state/keys.ts';
import type { NodeContext } from './nodes/context.ts';
import { inTurn } from './nodes/in-turn.ts';

/** What is left in another cluster outlives this one, so the user gets one chance to mend the cause. */
async function leaveJoined({ store, owner, operation }: NodeContext, software: Software, session: Session) {
  try {
    await software.joining?.leave(session);
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    const key = KEY.software(owner.clusterId, 'drover', 'leave-failed');
    const [tried, what] = [await store.table.get<string>(key), `the other ${software.name}`];
    if (tried && tried.data !== operation.id) {
      return session.report(`Going on, though tokens and members may remain in ${what}: ${error.message}`);
    }
    await store.table.write([{ ...key, data: operation.id }]);
    throw new DroverError({
      ...error.failure,
      message: `The cluster could not leave ${what}. ${error.message}`,
      hint: 'Fix the cause, and delete again. If that fails too, the delete goes on and leaves its tokens there.',
    });
  }
}

/** A courtesy to the workloads: a cluster that cannot answer must still be deletable. */
export async function stopWorkloads(context: NodeContext): Promise<void> {
  const { inventory, progress, spec, secrets, owner } = context;
  // The user's target groups outlive the cluster, and may go on serving from other targets.
  await withdrawNodes(context, inventory.nodes, { usersOnly: true });
  const served = inventory.nodes.some(({ readyWith }) => readyWith);
  const stops = (one: Software): boolean => Boolean(one.workloads && (served || one.workloads.reachesOutside?.(spec)));
  const all = softwareIn(spec).filter((one) => stops(one) || one.joining);
  if (all.length === 0 || !(await secrets.get(owner))) return;
  await inTurn(context, all.reverse(), async (software, session) => {
    await session.once('stopped', async () => {
      try {
        if (stops(software)) await software.workloads?.stop(session);
      } catch (error) {
        if (!(error instanceof DroverError)) throw error;
        await progress.report(`Going on, though ${software.name}'s workloads could not be stopped: ${error.message}`);
      }
    });
    await leaveJoined(context, software, session);
  });
}
