import { expect, onTestFinished, test, vi } from 'vitest';
import { withMetrics } from './metrics.ts';
import { SETTINGS } from './testing/invocation.ts';

test('each measurement is a line of its own, with the dimensions that the alarms watch', () => {
  const lines = [];
  const write = vi.spyOn(process.stdout, 'write').mockImplementation((line) => lines.push(JSON.parse(line)) > 0);
  onTestFinished(() => write.mockRestore());
  const { measure } = withMetrics({ settings: SETTINGS });
  measure('ClusterDegraded', 1, 'web');
  measure('ClusterDegraded', 0, 'db');
  write.mockRestore();

  const common = { service: 'drover', stack: 'Drover' };
  expect(lines).toMatchObject([
    { ...common, cluster: 'web', ClusterDegraded: 1 },
    { ...common, cluster: 'db', ClusterDegraded: 0 },
  ]);
  expect(lines[1]._aws.CloudWatchMetrics).toEqual([
    { Namespace: 'Drover', Dimensions: [['service', 'stack']], Metrics: [{ Name: 'ClusterDegraded', Unit: 'Count' }] },
  ]);
});
