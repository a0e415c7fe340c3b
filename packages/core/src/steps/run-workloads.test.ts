import { expect, test } from 'vitest';
import { DroverError } from '../errors.ts';
import { consul } from '../software/registry.ts';
import { deploy } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';
import { lend } from '../testing/stand-ins.ts';

test('workloads start once the nodes are ready, and one that fails fails the apply', async () => {
  const { tryApply } = deploy();
  const run = () => Promise.reject(new DroverError({ code: 'JOB_FAILED', message: 'web is down.', hint: 'Fix it.' }));
  lend(consul, { workloads: { paths: [], plan: () => [], run } });
  const { failure, messages } = await tryApply(consulCluster({ count: 1 }));
  expect(failure).toMatchObject({ code: 'JOB_FAILED', step: 'Run workloads' });
  expect(messages).toContain('2 nodes ready');
});
