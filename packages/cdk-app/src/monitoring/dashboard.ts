import { Stack } from 'aws-cdk-lib';
import { AlarmStatusWidget, Dashboard, GraphWidget, LogQueryWidget } from 'aws-cdk-lib/aws-cloudwatch';
import type { Alarm, IMetric } from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import { executions, ownMetric, type Watched } from './metrics.ts';

export function createDashboard(scope: Construct, watched: Watched, alarms: Alarm[]): void {
  const { functions, stack } = watched;
  const graph = (title: string, left: IMetric[]): GraphWidget => new GraphWidget({ title, left, width: 8 });
  const table = (title: string, source: keyof typeof functions, queryLines: string[]): LogQueryWidget =>
    new LogQueryWidget({ title, queryLines, logGroupNames: [functions[source].logGroup.logGroupName], width: 12 });
  const lambdas = Object.entries(functions);

  new Dashboard(scope, 'Dashboard', {
    // Dashboards are global, and two regions can each have a stack of this name.
    dashboardName: `${stack}-${Stack.of(scope).region}`,
    widgets: [
      [new AlarmStatusWidget({ alarms, width: 24 })],
      [
        table('Failed operations', 'announce', ['filter OperationFailed = 1', 'fields @timestamp, cluster']),
        table('Clusters', 'watch', [
          'filter ispresent(ClusterDegraded) or ispresent(CertificateExpiring)',
          'stats max(ClusterDegraded) as degraded, max(CertificateExpiring) as expiring by cluster',
        ]),
      ],
      [
        graph('Operations', [
          ownMetric(watched, 'OperationSucceeded', 'Sum'),
          ownMetric(watched, 'OperationFailed', 'Sum'),
        ]),
        graph('Longest operation', [ownMetric(watched, 'OperationDuration', 'Maximum')]),
        graph('Operations started', executions(watched, 'ExecutionsStarted')),
      ],
      [
        graph('Days until a certificate expires', [ownMetric(watched, 'CertificateDaysLeft', 'Minimum')]),
        graph(
          'Lambda errors',
          lambdas.map(([label, one]) => one.metricErrors({ label })),
        ),
        graph(
          'Lambda throttles',
          lambdas.map(([label, one]) => one.metricThrottles({ label })),
        ),
      ],
    ],
  });
}
