import { batchesOf, EVENT_SOURCE } from '@drover/core';
import { Stack } from 'aws-cdk-lib';
import { Alarm, TreatMissingData, type AlarmProps } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { EventField, Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SnsTopic } from 'aws-cdk-lib/aws-events-targets';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import { executions, ownMetric, sumOf, type Watched } from './metrics.ts';

type Condition = Pick<AlarmProps, 'metric' | 'alarmDescription'> & Partial<AlarmProps>;

/** Such an execution cannot record its own failure. An alarm takes at most 10 metrics, and each workflow has one. */
const timeOuts = (watched: Watched): Record<string, Condition> =>
  Object.fromEntries(
    batchesOf(10, executions(watched, 'ExecutionsTimedOut')).map((metrics, index) => [
      `OperationTimedOut${index === 0 ? '' : index + 1}`,
      {
        alarmDescription: 'An operation ran out of time. Run its command again: it carries on from where it stopped.',
        metric: sumOf('Timed out', metrics),
      },
    ]),
  );

const conditions = (watched: Watched): Record<string, Condition> => ({
  OperationFailed: {
    alarmDescription: 'An operation failed. The dashboard names its cluster, and `drover operations NAME` says why.',
    metric: ownMetric(watched, 'OperationFailed', 'Sum'),
  },
  ...timeOuts(watched),
  ClusterDegraded: {
    alarmDescription: 'A cluster has been degraded or failed in two periods in a row. `drover status NAME` says why.',
    metric: ownMetric(watched, 'ClusterDegraded', 'Maximum', 10),
    evaluationPeriods: 2,
  },
  CertificateExpiring: {
    alarmDescription: "A node's certificate has not been renewed in time. The dashboard names its cluster.",
    metric: ownMetric(watched, 'CertificateExpiring', 'Maximum', 60),
  },
  EventsNotHandled: {
    alarmDescription: "Events of EC2's failed five times. The Lambda `watch` has logged why, unless it was throttled.",
    metric: watched.deadLetters.metricApproximateNumberOfMessagesVisible(),
  },
  MonitoringFailing: {
    alarmDescription: 'The Lambdas that feed the other alarms keep failing. Their logs say why.',
    metric: sumOf('Errors', [
      watched.functions.watch.metricErrors(),
      watched.functions.watch.metricThrottles(),
      watched.functions.announce.metricErrors(),
    ]),
    evaluationPeriods: 3,
  },
});

/** An alarm that one cluster has raised says nothing when another falls ill, so the topic hears of each by name. */
function announceEachCluster(scope: Construct, { stack }: Watched, topic: Topic): void {
  const [cluster, state] = ['cluster', 'state'].map((field) => EventField.fromPath(`$.detail.${field}`));
  const text = `Cluster ${cluster} of the Drover stack ${stack} is ${state}. Run drover status ${cluster} to see why.`;
  // A topic's policy cannot limit EventBridge to one account, and a role can.
  const conditions = { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } };
  const role = new Role(scope, 'NoticeRole', {
    assumedBy: new ServicePrincipal('events.amazonaws.com', { conditions }),
  });
  new Rule(scope, 'Notices', {
    eventPattern: {
      source: [EVENT_SOURCE],
      detailType: ['Cluster State Change'],
      detail: { stack: [stack], state: ['degraded', 'failed'] },
    },
    targets: [new SnsTopic(topic, { message: RuleTargetInput.fromText(text), authorizeUsingRole: true, role })],
  });
}

export function createAlarms(scope: Construct, watched: Watched): { topic: Topic; alarms: Alarm[] } {
  // Not encrypted: CloudWatch cannot use the key that AWS manages for SNS, and an alarm holds no secret.
  const topic = new Topic(scope, 'Alarms', { enforceSSL: true });
  // A policy of its own replaces the default one, through which CloudWatch would have published.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
  );
  const usual = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
  const alarms = Object.entries(conditions(watched)).map(([name, condition]) => {
    const alarm = new Alarm(scope, name, { ...usual, alarmName: `${watched.stack}-${name}`, ...condition });
    alarm.addAlarmAction(new SnsAction(topic));
    return alarm;
  });
  announceEachCluster(scope, watched, topic);
  return { topic, alarms };
}
