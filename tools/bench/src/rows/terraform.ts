import { EC2 } from '@aws-sdk/client-ec2';
import type { Log } from '@drover/sandbox/programs/execute';
import { plainMachines } from '../clusters.ts';
import type { Share } from '../machine.ts';
import { MODELLED } from '../model.ts';
import { inSeconds, times, whole, type Figure, type Row, type Table } from '../row.ts';
import { withSandbox, type Sandbox } from '../sandbox.ts';
import { ensureTerraform, terraformIn, type Variant } from '../terraform/program.ts';
import { timeline } from '../timeline.ts';
import { emulatorSeconds, measure, throttled, type Usage } from '../usage.ts';

const NODES = 40;

interface Run {
  readonly tool: string;
  readonly create: Usage;
  readonly remove: Usage;
}

/** Asks EC2, so that no tool is taken at its word. */
async function expectNodes({ aws }: Sandbox, tool: string, wanted: number): Promise<void> {
  const { Reservations = [] } = await new EC2(aws).describeInstances({ MaxResults: 1000 });
  const live = Reservations.flatMap(({ Instances = [] }) => Instances).filter(
    ({ State }) => State?.Name !== 'terminated',
  );
  const complete = live.filter(
    ({ State, BlockDeviceMappings = [] }) =>
      State?.Name === 'running' && BlockDeviceMappings.filter(({ Ebs }) => Ebs?.Status === 'attached').length === 2,
  );
  if (live.length === wanted && complete.length === wanted) return;
  throw new Error(
    `${tool} left ${live.length} instances, ${complete.length} running with a volume, and not ${wanted}.`,
  );
}

async function cycle(
  sandbox: Sandbox,
  tool: string,
  up: () => Promise<unknown>,
  down: () => Promise<unknown>,
): Promise<Run> {
  const create = await measure(sandbox, up);
  await expectNodes(sandbox, tool, NODES);
  const remove = await measure(sandbox, down);
  await expectNodes(sandbox, tool, 0);
  return { tool, create, remove };
}

function speedUp(work: string, ours: Usage, { tool }: Run, theirs: Usage, target?: number): Figure {
  const factor = theirs.seconds / ours.seconds;
  return {
    work,
    measured: `${inSeconds(ours.seconds)}, ${times(factor)} as fast`,
    beside: `${tool}: ${inSeconds(theirs.seconds)}`,
    target: target ? `${target}× as fast` : 'faster',
    met: target ? factor >= target : factor > 1,
  };
}

function figuresOf(ours: Run, [narrow, wide]: readonly [Run, Run], mapped: readonly Run[]): Figure[] {
  const work = `${NODES} instances with a volume each`;
  const [calls, fewest] = [ours.create.calls.length, Math.min(narrow.create.calls.length, wide.create.calls.length)];
  return [
    ...mapped.map((run) => speedUp(work, ours.create, run, run.create)),
    speedUp(work, ours.create, narrow, narrow.create, 10),
    speedUp(work, ours.create, wide, wide.create, 2),
    {
      work: 'Their API calls, to every service',
      measured: `${whole(calls)}, ${times(calls / fewest)}`,
      beside: `Terraform: ${whole(fewest)}`,
      target: 'at most a third',
      met: calls <= fewest / 3,
    },
    ...[narrow, wide].map((run) => speedUp('The same, deleted', ours.remove, run, run.remove)),
  ];
}

const sharesOf = (runs: readonly Run[]): Table => [
  ['Creating', 'The emulator at work', 'No call under way', 'Throttled calls'],
  ...runs.map(({ tool, create }) => {
    const busy = emulatorSeconds(create);
    return [tool, inSeconds(busy), inSeconds(create.seconds - busy), whole(throttled(create))];
  }),
];

const byDrover = (log: Log): Promise<Run> =>
  withSandbox(MODELLED, log, async (sandbox) => {
    await sandbox.apply(plainMachines('bench', 1));
    await sandbox.delete('bench');
    await sandbox.coolLambdas();
    const apply = () => sandbox.apply(plainMachines('bench', NODES));
    return cycle(sandbox, 'Drover', apply, () => sandbox.delete('bench'));
  });

async function byTerraform(variant: Variant, log: Log): Promise<Run> {
  const installation = await ensureTerraform(log);
  return withSandbox(MODELLED, log, async (sandbox) => {
    const tool = `Terraform at ${variant.parallelism}${variant.mapped ? ', mapped at launch' : ''}`;
    const command = await terraformIn(sandbox, installation, { ...variant, nodes: NODES });
    return cycle(
      sandbox,
      tool,
      () => command('apply'),
      () => command('destroy'),
    );
  });
}

export const terraform: Row = async (log, turn) => {
  const told = (run: Run): Run => {
    log(`${run.tool}: ${inSeconds(run.create.seconds)}, and ${inSeconds(run.remove.seconds)} to delete`);
    return run;
  };
  const theirs = (share: Share, variant: Variant) => turn(share, () => byTerraform(variant, log)).then(told);
  const [narrow, narrowMapped, ours, wide, wideMapped] = await Promise.all([
    theirs('sleeper', { parallelism: 10, mapped: false }),
    theirs('sleeper', { parallelism: 10, mapped: true }),
    turn('most', () => byDrover(log)).then(told),
    theirs('most', { parallelism: 100, mapped: false }),
    theirs('most', { parallelism: 100, mapped: true }),
  ]);

  const cells = ({ seconds, calls }: Usage): string[] => [
    inSeconds(seconds),
    whole(calls.length),
    whole(calls.filter(({ service }) => service === 'ec2').length),
  ];
  const runs = [ours, narrowMapped, wideMapped, narrow, wide];
  const lines = runs.map((run) => [run.tool, ...cells(run.create), ...cells(run.remove)]);
  return {
    figures: figuresOf(ours, [narrow, wide], [narrowMapped, wideMapped]),
    tables: [
      [['Tool', 'Create', 'Calls', 'To EC2', 'Delete', 'Calls', 'To EC2'], ...lines],
      sharesOf(runs),
      timeline(ours.create),
    ],
  };
};
