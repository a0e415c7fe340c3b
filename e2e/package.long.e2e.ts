import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OpenAPIClientAxios } from 'openapi-client-axios';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { callApi } from './testing/api.ts';
import { ok } from './testing/clusters.ts';
import { newcomer } from './testing/newcomer.ts';
import { ROOT, run } from './testing/run.ts';

const { folder, withDrover: env, cleanUp } = newcomer();
/** The oldest CDK that the package says it works with. */
const OLDEST_CDK = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).peerDependencies['aws-cdk-lib'].slice(
  1,
);
const shell = (script: string, cwd = folder) => ok(run(['bash', '-ec', script], { cwd, env }));
const inSandbox = (script: string) => shell(`eval "$(drover sandbox env)"; ${script}`);

let fromGit: ReturnType<typeof run>;
beforeAll(async () => {
  // It installs and builds the whole project again, so it runs beside the rest.
  const install = `mkdir git && cd git && npm init -y && npm install 'git+file://${ROOT}'`;
  fromGit = run(['bash', '-ec', install], { cwd: folder, env });
  await shell(`npm pack --pack-destination '${folder}'`, ROOT);
  await shell(`npm init -y && npm install ./drover-*.tgz aws-cdk-lib@${OLDEST_CDK} constructs`);
});
afterAll(async () => {
  await fromGit;
  await cleanUp();
});

test('a short CDK app synthesizes, and its types check', async () => {
  const app = `import { App, Stack, aws_iam } from 'aws-cdk-lib';
import { Drover } from 'drover/cdk';
import { buildUserData } from 'drover/user-data';

const app = new App();
const stack = new Stack(app, 'Platform');
new Drover(stack, 'Drover').grantOperate(new aws_iam.User(stack, 'Pipeline'));
console.log(JSON.stringify(app.synth().getStackByName('Platform').template));
console.log(buildUserData({ runcmd: ['true'] }).toString());
`;
  for (const name of ['app.mjs', 'app.mts']) writeFileSync(join(folder, name), app);
  expect(await shell('CDK_DISABLE_CLI_TELEMETRY=true node app.mjs')).toMatch(
    /AWS::StepFunctions::StateMachine[^]*multipart\/mixed/,
  );
  const tsc = `'${ROOT}/node_modules/.bin/tsc' --noEmit --strict --skipLibCheck --module nodenext --types node --typeRoots '${ROOT}/node_modules/@types'`;
  writeFileSync(join(folder, 'wrong.mts'), app.replace("'Drover')", "'Drover', { releaseMirror: 1 })"));
  const { stdout } = await run(['bash', '-c', `${tsc} app.mts wrong.mts`], { cwd: folder, env });
  expect(stdout.match(/^\w+\.mts/gm)).toEqual(['wrong.mts']);
});

test('init, sandbox up, apply and status work outside the checkout', async () => {
  await shell('drover init shop.yaml && drover sandbox up --hosts simulated');
  await inSandbox('drover doctor && drover apply shop.yaml --yes');
  expect(JSON.parse(await inSandbox('drover status shop --json'))).toMatchObject({ state: 'ready' });
  expect(await inSandbox('drover export shop > again.yaml && drover plan again.yaml')).toBe(
    'No changes.\n\nMonthly cost: 7,500.00 made-up sandbox dollars (unchanged), without discounts, traffic or backups.\n',
  );
  expect(await inSandbox('drover delete shop --yes --delete-volumes')).toContain('shop is deleted');
});

test("deploy takes its settings from the folder's cdk.json, and --set wins", async () => {
  const context = { logRetentionDays: 30, rolePath: '/platform/', tags: { CostCenter: '42' } };
  writeFileSync(join(folder, 'cdk.json'), JSON.stringify({ context }));
  const { Resources } = JSON.parse(await inSandbox('drover deploy --synth --set logRetentionDays=7'));
  const first = (type: string) => Object.values(Resources).find(({ Type }) => Type === `AWS::${type}`).Properties;
  expect(first('Logs::LogGroup').RetentionInDays).toBe(7);
  // The region is joined into a role's path at deployment.
  expect(first('IAM::Role').Path['Fn::Join'][1][0]).toMatch(/^\/platform\//);
  expect(first('IAM::ManagedPolicy').Path).toBe('/platform/');
  expect(first('S3::Bucket').Tags).toContainEqual({ Key: 'CostCenter', Value: '42' });
});

test('a client made from the OpenAPI document creates a cluster', async () => {
  const variables = await inSandbox('echo "$DROVER_ENDPOINT $AWS_REGION $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY"');
  const [url, region, accessKeyId, secretAccessKey] = variables.trim().split(' ');
  const signed = async ({ method, url: path, data }) => {
    const reply = await callApi(
      url,
      { region, credentials: { accessKeyId, secretAccessKey } },
      method.toUpperCase(),
      path,
      { body: data },
    );
    return { ...reply, data: reply.body };
  };
  const definition = JSON.parse(readFileSync(join(folder, 'node_modules/drover/dist/openapi.json'), 'utf8'));
  const client = await new OpenAPIClientAxios({ definition, axiosConfigDefaults: { adapter: signed } }).init();
  const { data } = await client.postClusters(null, { name: 'made', groups: { app: {} } });
  const state = async () => (await client.getClustersByNameOperationsById({ name: 'made', id: data.id })).data.state;
  await expect.poll(state, { timeout: 120_000 }).toBe('succeeded');
});

test('it installs from a git URL, and does the same job', async () => {
  await ok(fromGit);
  await shell('drover sandbox down');
  const job = `export PATH="$PWD/node_modules/.bin:$PATH"
    drover init a.yaml && drover sandbox up --hosts simulated && eval "$(drover sandbox env)"
    drover apply a.yaml --yes && drover status a --json && drover delete a --yes --delete-volumes`;
  expect(await shell(job, join(folder, 'git'))).toMatch(/"state": ?"ready"[^]*a is deleted/);
});
