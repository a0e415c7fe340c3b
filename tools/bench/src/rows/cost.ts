import { buildAssembly } from '@drover/sandbox/cloud/assembly';
import type { Template } from '@drover/sandbox/cloud/deploy/template';
import { POLLERS } from '@drover/sandbox/cloud/sqs/event-source';
import type { Log } from '@drover/sandbox/programs/execute';
import { consulAndNomad } from '../clusters.ts';
import { dollars, operationCost, PRICES } from '../cost.ts';
import { MODELLED } from '../model.ts';
import { inSeconds, sum, whole, type Findings, type Row } from '../row.ts';
import { withSandbox } from '../sandbox.ts';
import { lambdaSeconds, measure, transitions, type Usage } from '../usage.ts';

const MINUTES_PER_MONTH = 30 * 24 * 60;
/** Each of Lambda's pollers asks an empty queue again every 20 seconds, and SQS bills the request. */
const POLLS_PER_MINUTE = POLLERS * 3;
/** A check reports whether a cluster is degraded, and how long its certificates last. */
const METRICS_OF_A_CHECK = 2;

const propertiesOf = ({ Resources }: Template, type: string): Record<string, unknown>[] =>
  Object.values(Resources).flatMap(({ Type, Properties }) => (Type === type ? [{ ...Properties }] : []));

function checksPerMonth(template: Template): number {
  const enabled = propertiesOf(template, 'AWS::Events::Rule').filter((rule) => rule['State'] !== 'DISABLED');
  const schedules = enabled.flatMap((rule) => rule['ScheduleExpression'] ?? []);
  const minutes = Number(/^rate\((\d+) minutes\)$/.exec(String(schedules))?.[1]);
  if (!minutes) throw new Error(`The stack's schedule is not one rate in minutes: ${String(schedules)}`);
  return MINUTES_PER_MONTH / minutes;
}

/** What is billed by the month, with one cluster and no operation: its name, how many, and the price of one. */
function idleItems(template: Template, check: Usage): [string, number, number][] {
  const watched = propertiesOf(template, 'AWS::CloudWatch::Alarm').map(
    ({ Metrics }) => (Metrics as object[] | undefined)?.filter((metric) => 'MetricStat' in metric).length ?? 1,
  );
  const polled = propertiesOf(template, 'AWS::Lambda::EventSourceMapping').filter((one) => !one['StartingPosition']);
  return [
    ['Scheduled checks', checksPerMonth(template), operationCost(check)],
    ['Polls of the queue', polled.length * POLLS_PER_MINUTE * MINUTES_PER_MONTH, PRICES.queueRequest],
    ['KMS keys', propertiesOf(template, 'AWS::KMS::Key').length, PRICES.keyMonth],
    ['Dashboards', propertiesOf(template, 'AWS::CloudWatch::Dashboard').length, PRICES.dashboardMonth],
    ['Metrics that alarms watch', sum(watched), PRICES.alarmMonth],
    ["Drover's own metrics", METRICS_OF_A_CHECK, PRICES.metricMonth],
  ];
}

const runCost = (log: Log): Promise<Findings> =>
  withSandbox(MODELLED, log, async (sandbox) => {
    const file = consulAndNomad('bench', 5, 3, 'volumes');
    const create = await measure(sandbox, () => sandbox.apply(file));
    const unchanged = await measure(sandbox, () => sandbox.apply(file));
    await sandbox.fireSchedules();
    const check = await measure(sandbox, () => sandbox.fireSchedules());
    if (check.invocations.length === 0) throw new Error('The scheduled check did not run.');
    const remove = await measure(sandbox, () => sandbox.delete('bench'));
    const works = { Create: create, 'Apply, unchanged': unchanged, 'A scheduled check': check, Delete: remove };
    const lines = Object.entries(works).map(([name, usage]) => [
      name,
      ...[transitions(usage), usage.invocations.length].map(whole),
      inSeconds(lambdaSeconds(usage)),
      whole(usage.calls.length),
      dollars(operationCost(usage)),
    ]);

    const idle = idleItems((await buildAssembly(log)).template((await sandbox.stack()).settings.releases), check);
    const figure = (work: string, value: number) => ({ work, measured: dollars(value), beside: '', target: '' });
    return {
      figures: [
        figure('Cost of creating five servers and three clients', operationCost(create)),
        figure('Cost of an idle month with that cluster', sum(idle.map(([, count, price]) => count * price))),
      ],
      tables: [
        [
          ['Five servers and three clients', 'Transitions', 'Invocations', 'Lambda time', 'AWS calls', 'Cost'],
          ...lines,
        ],
        [
          ['An idle month', 'Count', 'Cost'],
          ...idle.map(([name, count, price]) => [name, whole(count), dollars(count * price)]),
        ],
      ],
    };
  });

export const cost: Row = (log, turn) => turn('sleeper', () => runCost(log));
