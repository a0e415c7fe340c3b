import { METRICS } from '@drover/core';
import { expect, test } from 'vitest';
import { synthesizeStack } from '../testing/template.ts';

const { ofType, named, outputs } = synthesizeStack();
const all = (type) => ofType(type).map(({ Properties }) => Properties);
const alarm = (name) => all('CloudWatch::Alarm').find(({ AlarmName }) => AlarmName === `Drover-${name}`);

test('every alarm tells the topic, on which CloudWatch may publish', () => {
  expect(all('CloudWatch::Alarm').map(({ AlarmActions }) => AlarmActions)).toEqual(
    Array(7).fill([outputs.AlarmTopicArn.Value]),
  );
  expect(all('SNS::TopicPolicy')[0].PolicyDocument.Statement).toContainEqual(
    expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
  );
});

test.each(['OperationFailed', 'ClusterDegraded', 'CertificateExpiring'])(
  'the alarm %s watches a metric that the Lambdas write',
  (MetricName) => {
    expect(METRICS).toHaveProperty(MetricName);
    const Dimensions = [
      { Name: 'service', Value: 'drover' },
      { Name: 'stack', Value: 'Drover' },
    ];
    expect(alarm(MetricName)).toMatchObject({ Namespace: 'Drover', MetricName, Dimensions, Threshold: 1 });
  },
);

test("the alarms on time-outs cover every state machine, within CloudWatch's ten metrics", () => {
  const watched = ['', '2'].map((n) => alarm(`OperationTimedOut${n}`).Metrics.filter(({ MetricStat }) => MetricStat));
  expect(watched.flat()).toHaveLength(ofType('StepFunctions::StateMachine').length);
  for (const metrics of watched) expect(metrics.length).toBeLessThanOrEqual(10);
});

test('the topic hears of each cluster that falls ill, by its name, whatever the alarms say', () => {
  const { EventPattern, Targets } = all('Events::Rule').find((rule) => rule.EventPattern?.source[0] === 'drover');
  expect(EventPattern.detail).toEqual({ stack: ['Drover'], state: ['degraded', 'failed'] });
  expect(Targets).toMatchObject([{ Arn: outputs.AlarmTopicArn.Value, RoleArn: expect.stringContaining('noticerole') }]);
  expect(Object.values(Targets[0].InputTransformer.InputPathsMap)).toContain('$.detail.cluster');
});

test('the dashboard shows every metric', () => {
  const { DashboardBody } = all('CloudWatch::Dashboard')[0];
  expect(Object.keys(METRICS).filter((name) => !JSON.stringify(JSON.parse(DashboardBody)).includes(name))).toEqual([]);
});

test("the table can be restored, and its clusters' and operations' changes reach the announcer", () => {
  const table = named('DroverStorageTable');
  expect(table.Properties).toMatchObject({
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    StreamSpecification: { StreamViewType: 'NEW_AND_OLD_IMAGES' },
  });
  const { EventSourceArn, FunctionName, FilterCriteria } = named('DroverMonitoringStream').Properties;
  expect([EventSourceArn, FunctionName]).toEqual([`${table.id}.StreamArn`, expect.stringContaining('announce')]);
  expect(JSON.parse(FilterCriteria.Filters[0].Pattern).dynamodb.Keys.pk.S).toEqual([
    'clusters',
    { prefix: 'operations#' },
  ]);
});

test("EC2's events reach the check in batches, two at a time, and an alarm tells of those that keep failing", () => {
  const { EventSourceArn, ...mapping } = named('DroverWatchBatches').Properties;
  const rules = all('Events::Rule').filter(({ EventPattern }) => EventPattern?.source[0] === 'aws.ec2');
  expect(rules.map(({ Targets }) => Targets.map(({ Arn }) => Arn))).toEqual([[EventSourceArn], [EventSourceArn]]);
  expect(mapping).toMatchObject({
    ScalingConfig: { MaximumConcurrency: 2 },
    FunctionResponseTypes: ['ReportBatchItemFailures'],
  });
  expect(mapping.BatchSize).toBeGreaterThanOrEqual(400);
  expect(mapping.MaximumBatchingWindowInSeconds).toBeLessThanOrEqual(20);
  const { id } = named('DroverWatchDeadLetters');
  expect(named('DroverWatchQueue').Properties.RedrivePolicy.deadLetterTargetArn).toContain(id.toLowerCase());
  expect(alarm('EventsNotHandled').Dimensions).toEqual([{ Name: 'QueueName', Value: `${id}.QueueName` }]);
});
