import type { Action } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { NotYet } from '../../model/progress.ts';
import { someOf } from '../../text.ts';
import { ownNodes } from '../operation/unwell.ts';
import { managedNodes, membersAmong, type Link } from './context.ts';
import { nodeEnvironment } from './enroll-actions.ts';
import { roundTrip } from './round-trip.ts';

const DEFAULT_SECONDS = 120;
const ATTEMPT_SECONDS = 30;
const PAUSE_MS = 2000;

function checkAction({ data, inventory }: Link, node: Member): Action {
  const { healthCheck = [] } = node.spec;
  const argv = typeof healthCheck === 'string' ? ['sh', '-ec', healthCheck] : healthCheck;
  const env = nodeEnvironment(data, node, inventory.volumesOf(node.name));
  return { do: 'exec', argv, env, seconds: ATTEMPT_SECONDS, mayFail: true };
}

async function awaitGroup(link: Link, group: string, nodes: readonly Member[]): Promise<void> {
  const seconds = nodes[0]?.spec.healthCheckTimeout ?? DEFAULT_SECONDS;
  const attempt = async (): Promise<NotYet | undefined> => {
    const failed = new Map<string, string>();
    await roundTrip(link, {
      label: `healthCheck of ${group}`,
      tasks: nodes.map((node) => ({ node, actions: [checkAction(link, node)] })),
      onAnswers(answers) {
        for (const { task, reply } of answers) {
          const { status = 0, output = '' } = reply.results[0] ?? {};
          if (status !== 0) failed.set(task.node.name, `${output.slice(-4000)}\nexit status ${status}`.trim());
        }
      },
    });
    const [[node, log] = []] = failed;
    if (!node) return undefined;
    const seen = `healthCheck fails on ${someOf([...failed.keys()])}`;
    const hint = 'No further node was changed. Fix the cause and run the command again, or apply the earlier file.';
    return new NotYet({ code: 'HEALTH_CHECK_FAILED', node, message: `After ${seconds} s, ${seen}.`, hint, log }, seen);
  };
  await link.progress.poll(`healthy ${group}`, seconds, attempt, PAUSE_MS);
}

/** Waits until the group's own command succeeds on each node of the round. */
export function awaitHealthChecks(link: Link): Promise<void> {
  const fresh = managedNodes(link, ownNodes(link)).filter(({ phase }) => phase !== 'ready');
  const checked = membersAmong(link, fresh).filter((node) => node.spec.healthCheck && !link.absent.includes(node));
  return link.progress.together(
    [...Map.groupBy(checked, ({ group }) => group)].map(([group, nodes]) =>
      link.progress.once(`healthCheck ${group}`, () => awaitGroup(link, group, nodes)),
    ),
  );
}
