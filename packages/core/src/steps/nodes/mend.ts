import { tolerate } from '../../aws/errors.ts';
import { batchesOf } from '../../batches.ts';
import type { Action } from '../../model/actions.ts';
import type { Rung, UnitRemedy } from '../../model/health.ts';
import { NotYet } from '../../model/progress.ts';
import type { NodeProblem } from '../../plan/node-problems.ts';
import { registerNodes } from '../../resources/elb/registrations.ts';
import { withdrawNodes } from '../../resources/elb/withdraw.ts';
import { examine, type Examination } from '../../resources/health/examine.ts';
import { softwareIn } from '../../software/registry.ts';
import { someOf } from '../../text.ts';
import { linkTo, type NodeContext } from './context.ts';
import { inTurn } from './in-turn.ts';
import { roundTrip } from './round-trip.ts';

/** How long nodes get to become healthy. Autopilot and Nomad's look at Docker take up to half a minute. */
const SETTLE_SECONDS = { start: 75, reboot: 300 };
/** A unit that crashes can look healthy for a moment, so an outcome counts once two looks this far apart agree. */
const LOOKS_APART_MS = 3_000;

export const lookAt = (context: NodeContext): Promise<Examination> =>
  examine(context, { ...context, cluster: context.cluster.data });

const AS_USER = 'user=$1; shift; exec runuser -u "$user" -- env "XDG_RUNTIME_DIR=/run/user/$(id -u -- "$user")" "$@"';

function systemctl({ unit, user }: UnitRemedy, ...command: string[]): Action {
  const argv = user ? ['sh', '-c', AS_USER, 'sh', user, 'systemctl', '--user'] : ['systemctl'];
  return { do: 'exec', argv: [...argv, ...command, '--', unit], seconds: 60, mayFail: true };
}

/** A unit that has hit systemd's limit on starts takes no other until it is reset. */
function remedyActions({ faults = [] }: NodeProblem): Action[] {
  const remedies = new Map(faults.flatMap(({ remedies = [] }) => remedies).map((one) => [JSON.stringify(one), one]));
  return [...remedies.values()].flatMap((one) => [systemctl(one, 'reset-failed'), systemctl(one, one.verb)]);
}

async function startUnits(context: NodeContext, problems: readonly NodeProblem[]): Promise<void> {
  const link = await linkTo(context);
  const byNode = new Map(problems.map((problem) => [problem.node.name, remedyActions(problem)]));
  const tasks = link.data.members.map((node) => ({ node, actions: byNode.get(node.name) ?? [] }));
  await roundTrip(link, {
    label: 'mend',
    mayFail: true,
    tasks: tasks.filter(({ actions }) => actions.length > 0),
    onAnswers: () => undefined,
  });
}

async function reboot({ ec2 }: NodeContext, problems: readonly NodeProblem[]): Promise<void> {
  const ids = problems.flatMap(({ node }) => node.instanceId ?? []);
  for (const InstanceIds of batchesOf(100, ids)) await tolerate(ec2.RebootInstances({ InstanceIds }), 'busy');
}

/** Looks until the nodes are healthy, or until it is clear that they will not be. */
async function awaitOutcome(context: NodeContext, rungs: ReadonlyMap<string, Rung>): Promise<Examination> {
  const { progress, clock } = context;
  const seconds = SETTLE_SECONDS[[...rungs.values()].includes('reboot') ? 'reboot' : 'start'];
  const began = await progress.once('waiting since', () => Promise.resolve(clock.now()));
  await progress.report(`Waiting up to ${seconds} s for ${someOf([...rungs.keys()])} to be healthy`);
  const isSettled = ({ node, kind, faults = [] }: NodeProblem): boolean =>
    kind === 'sick' &&
    (faults.every((fault) => fault.kind === 'full') ||
      (rungs.get(node.name) === 'start' && faults.some((fault) => fault.kind === 'unit' || fault.kind === 'mount')));
  let earlier: string | undefined;
  const attempt = async (): Promise<Examination | NotYet> => {
    const found = await lookAt(context);
    const left = found.problems.filter(({ node }) => rungs.has(node.name));
    // A server that has just come back may yet have to be elected.
    const isQuiet = left.length > 0 || found.record.general.length === 0;
    const outcome = isQuiet && left.every(isSettled) ? left.map(({ node }) => node.name).join() : undefined;
    if ((outcome !== undefined && outcome === earlier) || clock.now() - began >= seconds * 1000) return found;
    earlier = outcome;
    return new NotYet({ code: 'NODE_UNHEALTHY', message: left[0]?.reason ?? 'The nodes are starting.', hint: '' });
  };
  return progress.poll('mended', Infinity, attempt, LOOKS_APART_MS);
}

/** Starts what is down on some nodes and reboots others. Returns what a look afterwards finds. */
export async function mend(
  context: NodeContext,
  problems: readonly NodeProblem[],
  rungs: ReadonlyMap<string, Rung>,
): Promise<Examination> {
  const { progress } = context;
  const on = (rung: Rung): NodeProblem[] => problems.filter(({ node }) => rungs.get(node.name) === rung);
  const restarts = ({ faults = [] }: NodeProblem): boolean =>
    faults.some(({ remedies }) => remedies?.some(({ verb }) => verb === 'restart'));
  const disturbed = [...on('reboot'), ...on('start').filter(restarts)].map(({ node }) => node);
  await withdrawNodes(context, disturbed, { returns: () => true });
  for (const [rung, verb, act] of [
    ['start', 'Starting what is down on', startUnits],
    ['reboot', 'Rebooting', reboot],
  ] as const) {
    if (on(rung).length === 0) continue;
    await progress.once(rung, async () => {
      await progress.report(`${verb} ${someOf(on(rung).map(({ node }) => node.name))}`);
      await act(context, on(rung));
    });
  }
  const started = new Set(on('start').map(({ node }) => node.name));
  const readmitting = started.size > 0 ? softwareIn(context.spec).filter(({ node }) => node.readmit) : [];
  await inTurn(context, readmitting, ({ node }, session) =>
    node.readmit?.(
      session,
      session.members.filter(({ name }) => started.has(name)),
    ),
  );
  progress.checkTime();
  const outcome = await awaitOutcome(context, rungs);
  // A node that is still unwell may serve its port all the same, which the balancer's own check will tell.
  const down = outcome.problems.filter(({ kind }) => kind === 'dead' || kind === 'doomed' || kind === 'stopped');
  await registerNodes(
    context,
    disturbed.filter(({ name }) => !down.some(({ node }) => node.name === name)),
  );
  return outcome;
}
