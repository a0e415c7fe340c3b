import { readFileSync } from 'node:fs';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SSM } from '@aws-sdk/client-ssm';
import { ROUTES } from '@drover/core/contract';
import { BROKEN_VERSIONS } from '@drover/sandbox/mirror/mirror';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, example, fileOf, ok } from './testing/clusters.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

let sandbox: Sandbox, planner;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'simulated' });
  planner = await sandbox.identity({ managed: [sandbox.outputs.PlanPolicyArn!] });
  await apply(sandbox, fileOf(sandbox, shop()));
});
afterAll(() => sandbox?.stop());

const asPlanner = (args: string[], input?: string) =>
  sandbox.drover(args, {
    input,
    env: { AWS_ACCESS_KEY_ID: planner.accessKeyId, AWS_SECRET_ACCESS_KEY: planner.secretAccessKey },
  });

function shop(app = {}, text = 'workers = 2\npassword = hunter-one\n') {
  const cloudInit = { configFiles: { '/etc/app.conf': text } };
  return {
    name: 'shop',
    groups: { app: { count: 3, cloudInit, ingress: { ports: 443, cidrs: '10.0.0.0/8' }, ...app } },
  };
}

test('the plan policy alone plans both environments, and Drover only reads for it', async () => {
  const earlier = (await sandbox.calls()).length;
  for (const [file, name, servers] of [
    ['platform.yaml', 'platform', 3],
    ['platform-production.yaml', 'platform-prod', 5],
  ] as const) {
    const { changes, resources, notes, cost } = JSON.parse(await ok(asPlanner(['plan', example(file), '--json'])));
    expect(changes.filter((one) => one.kind === 'node' && one.name.startsWith(`${name}-server-`))).toHaveLength(
      servers,
    );
    expect(changes).toContainEqual(expect.objectContaining({ kind: 'job', name: 'jobs/web.nomad.hcl' }));
    expect(resources.map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(['security group rule', 'role', 'public address']),
    );
    expect(cost.range.min).toBe(cost.monthly);
    expect(cost.range.max).toBeGreaterThan(cost.monthly);
    expect(notes.join()).not.toContain('exists is unknown');
  }
  const actions = (await sandbox.calls()).slice(earlier).map(({ action }) => action);
  expect(actions).toContain('DescribeImages');
  expect(actions.filter((action) => !/^(Describe|Get|List|Query)/.test(action))).toEqual([]);
  expect(await sandbox.denials()).toEqual([]);
});

test('a pull request shows what it opens and edits, and no secret', async () => {
  const iam = { statements: { Action: '*', Resource: '*' } };
  const wanted = shop(
    { iam, ingress: { ports: '0-65535', cidrs: '0.0.0.0/0' } },
    'workers = 8\npassword = hunter-two\n',
  );
  const markdown = await ok(asPlanner(['plan', '-', '--markdown'], JSON.stringify(wanted)));
  expect(markdown).toContain('**WIDENS ACCESS** `tcp 0-65535 from 0.0.0.0/0`');
  expect(markdown).toContain('**WIDENS ACCESS** `Allow * on *`');
  expect(markdown).toContain('| update | node | `shop-app-{1..3} (3)` |');
  expect(markdown).toContain('-workers = 2\n-password = (hidden)\n+workers = 8\n+password = (hidden, new)\n');
  const emptied = await ok(asPlanner(['plan', '-', '--json'], 'name: shop\ngroups: { other: {} }'));
  expect(markdown + emptied).not.toContain('hunter');
});

test('a release that the mirror lacks is refused at its line', async () => {
  const text = readFileSync(example('starter.yaml'), 'utf8').replace(/^nomad:.*\n( .*\n)*/m, '');
  expect(await asPlanner(['plan', '-'], `nomad:\n  version: ${BROKEN_VERSIONS.missing}\n${text}`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`<stdin>:2: nomad.version: There is no nomad ${BROKEN_VERSIONS.missing}`),
  });
});

test('the plan policy allows no other route, and nothing that the Lambdas may do', async () => {
  const others = Object.keys(ROUTES).filter((route) => !route.endsWith('/plan'));
  expect(others.length).toBeGreaterThan(20);
  for (const route of others) {
    // A name that ends a path must not make it pass for a plan's.
    for (const name of ['shop', 'plan']) {
      const [method, path] = route.replaceAll(/\{\w+\}/g, name).split(' ');
      const { status, body } = await sandbox.api(method, path, {
        as: planner,
        body: method === 'GET' ? undefined : shop(),
      });
      expect([route, status, body.code]).toEqual([route, 403, undefined]);
    }
  }
  expect((await asPlanner(['apply', fileOf(sandbox, shop({ count: 4 })), '--yes'])).stderr).toContain('Operate policy');
  expect((await asPlanner(['status', 'shop'])).stderr).toContain('Read policy');

  const own = { ...sandbox.aws, credentials: planner };
  const { table, bucket } = sandbox.settings;
  const [{ Name }] = (await new SSM(sandbox.aws).describeParameters({})).Parameters!.filter(({ Name }) =>
    Name!.includes('/shop/'),
  );
  const [{ Key }] = (await new S3(sandbox.aws).listObjectsV2({ Bucket: bucket, Prefix: 'specs/' })).Contents!;
  for (const call of [
    () => new SSM(own).getParameter({ Name, WithDecryption: true }),
    () => new S3(own).getObject({ Bucket: bucket, Key }),
    () => new DynamoDB(own).getItem({ TableName: table, Key: { pk: { S: 'clusters' }, sk: { S: 'shop' } } }),
  ]) {
    await expect(call()).rejects.toMatchObject({ name: expect.stringContaining('AccessDenied') });
  }
});
