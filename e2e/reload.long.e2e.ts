import { IAM } from '@aws-sdk/client-iam';
import { SFN } from '@aws-sdk/client-sfn';
import { SSM } from '@aws-sdk/client-ssm';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { applyThroughApi, ok, planOf } from './testing/clusters.ts';
import { ROOT, runDrover } from './testing/run.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "drover's checkout "));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Starts a sandbox on a stand-in for a checkout, which has only the two files that the sandbox may use. */
async function startEarlier(variant: string) {
  const stack = temporaryFolder();
  mkdirSync(join(stack, 'tools'));
  writeFileSync(join(stack, 'tools/drover'), '#!/bin/sh\ntouch "${0%/*}/installed"\n', { mode: 0o755 });
  // The folder's name makes this a new entry of the cache.
  const app = `test -e tools/installed && node "${ROOT}/e2e/testing/earlier-app.ts" ${variant} # ${stack}`;
  writeFileSync(join(stack, 'cdk.json'), JSON.stringify({ app }));
  const sandbox = await startSandbox({ hosts: 'simulated', stack });
  onTestFinished(() => sandbox.stop());
  return sandbox;
}

/** Which of the things that tell the earlier stack from this one are there. */
async function partsOf(sandbox: Sandbox) {
  const [iam, ssm] = [new IAM(sandbox.aws), new SSM(sandbox.aws)];
  const succeeds = (call: Promise<unknown>) =>
    call.then(
      () => true,
      () => false,
    );
  const hasRoute = async (path: string) => (await sandbox.api('GET', path)).status !== 404;
  const found = {
    stateMachine: (await new SFN(sandbox.aws).listStateMachines({})).stateMachines!.some(({ name }) => name === 'old'),
    document: await succeeds(ssm.getDocument({ Name: 'old' })),
    parameter: await succeeds(ssm.getParameter({ Name: 'old' })),
    policy: (await iam.listPolicies({ PathPrefix: '/old/' })).Policies!.length > 0,
    roles: (await iam.listRoles({ PathPrefix: '/old/' })).Roles!.length > 0,
    rule: !(await succeeds(sandbox.fireSchedules())),
    oldRoute: await hasRoute('/v1/old'),
    newRoute: await hasRoute('/v1/volumes'),
  };
  return Object.keys(found).filter((part) => found[part]);
}

const EARLIER = ['stateMachine', 'document', 'parameter', 'policy', 'roles', 'rule', 'oldRoute'];

test('reload adds, replaces and removes resources, and the cluster carries on', async () => {
  const sandbox = await startEarlier('same-table');
  const cluster = (count: number) => ({ name: 'one', groups: { web: { count } } });
  await applyThroughApi(sandbox, cluster(1));
  const lookedAt = Date.now();
  expect(await partsOf(sandbox)).toEqual(EARLIER);

  // That look has set off a check, which would lose its role in the middle of its work.
  const isCheck = ({ name, startedAt }) => name.includes('watch') && startedAt >= lookedAt;
  await expect.poll(async () => (await sandbox.invocations()).some(isCheck), { timeout: 60_000 }).toBe(true);
  const earlier = await sandbox.invocations();
  await ok(sandbox.drover(['sandbox', 'reload']));
  const reloadedAt = Date.now();
  expect(await partsOf(sandbox)).toEqual(['newRoute']);
  expect(await planOf(sandbox, cluster(1))).toEqual([]);
  await applyThroughApi(sandbox, cluster(2));
  // An invocation is listed when it ends, and one that began before the reload may end after it.
  const later = (await sandbox.invocations()).filter(({ startedAt }) => startedAt > reloadedAt);
  expect([earlier, later].map((some) => new Set(some.map(({ name }) => name.split('-')[0])))).toEqual([
    new Set(['old']),
    new Set(['Drover']),
  ]);
  expect(await sandbox.denials()).toEqual([]);
});

test('reload changes nothing if it would replace the table', async () => {
  const sandbox = await startEarlier('other-table');
  const { status, stderr } = await sandbox.drover(['sandbox', 'reload']);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/would replace \w+, because its TableName changes/)]);
  expect(await partsOf(sandbox)).toEqual(EARLIER);
});

test('a folder that is no checkout is a usage error', async () => {
  const folder = temporaryFolder();
  const env = { ...process.env, DROVER_SANDBOX_DIR: join(folder, 'sandbox') };
  const up = (stack: string) => runDrover(['sandbox', 'up', '--hosts', 'simulated', '--stack', stack], { env });
  expect(await up(folder)).toMatchObject({ status: 2, stderr: expect.stringContaining('is not a checkout of Drover') });
  expect(await up(join(folder, 'none'))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('does not exist'),
  });
});
