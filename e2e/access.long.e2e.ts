import { chmodSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { SSM } from '@aws-sdk/client-ssm';
import { ensureProgram } from '@drover/sandbox/programs/hashicorp';
import { sessionPluginFolder } from '@drover/sandbox/programs/session-plugin';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, ended, leaks, ok, viewOf } from './testing/clusters.ts';
import { browserScript, startIdentityProvider } from './testing/identity-provider.ts';
import { busyboxJob } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

const SERVER = 'platform-server-1';
const ALL = ['nomad', 'consul', 'vault'];
const developer = {
  nomad: 'namespace "default" {\n policy = "read"\n capabilities = ["submit-job", "read-logs"]\n}',
  consul: 'service_prefix "" { policy = "read" }',
  vault: 'path "secret/data/team/*" { capabilities = ["create", "read", "update"] }',
  maxLifetime: '12h',
};

let sandbox: Sandbox;
let provider, file, keys, asDeveloper;
const held = {};
beforeAll(async () => {
  const programs = await Promise.all(ALL.map((name) => ensureProgram(name, console.log)));
  sandbox = await startSandbox({ hosts: 'containers' });
  provider = await startIdentityProvider({ ada: ['staff', '/dev "team"'], eve: ['staff', 'dev'] });
  await sandbox.expose(provider.port);
  const { issuer, ca, clientId, clientSecret: Value } = provider;
  const Tags = [{ Key: 'drover:allow', Value: 'platform' }];
  await new SSM(sandbox.aws).putParameter({ Name: '/sso/secret', Type: 'SecureString', Value, Tags });
  const oidc = { issuer, ca, clientId, clientSecret: { parameter: '/sso/secret' }, scopes: ['email', 'groups'] };
  file = {
    name: 'platform',
    access: { roles: { developer, contractor: developer }, oidc: { ...oidc, groups: { '/dev "team"': 'developer' } } },
    groups: {
      server: {
        count: 1,
        roles: ALL.map((name) => `${name}-server`),
        volumes: { state: { size: 10, mount: '/data' } },
      },
      client: { count: 1, roles: ['nomad-client'] },
    },
  };
  await applyThroughApi(sandbox, file);

  const browser = sandbox.file('bin/xdg-open', browserScript(sandbox.file('provider.pem', ca)));
  chmodSync(browser, 0o755);
  const folders = [...[browser, ...programs].map(dirname), await sessionPluginFolder(console.log), process.env.PATH];
  keys = await sandbox.identity({ managed: [sandbox.outputs.RolePolicyArnForPlatformAsDeveloper] });
  const env = {
    ...{ AWS_ACCESS_KEY_ID: keys.accessKeyId, AWS_SECRET_ACCESS_KEY: keys.secretAccessKey },
    ...{ PATH: folders.filter(Boolean).join(delimiter), CHECKPOINT_DISABLE: '1' },
  };
  asDeveloper = (args: string[], input?: string) => sandbox.drover(args, { env, input });
});
afterAll(async () => {
  provider?.stop();
  await sandbox?.stop();
});

const json = async (running) => JSON.parse(await ok(running));
const through = (script: string, input?: string) =>
  asDeveloper(['tunnel', 'platform', '--role', 'developer', '--', 'sh', '-ec', script], input);
const onlyTokens = (env) => Object.entries(env).filter(([name]) => name.endsWith('_TOKEN'));

function onServer(env, script: string) {
  const tokens = onlyTokens(env).map((pair) => `${pair.join('=')}; `);
  return sandbox.exec(SERVER, `set -a; . /etc/drover/node.env; ${tokens.join('')}${script}`);
}

/** The programs that accept these tokens. Each of the others must have said that it does not. */
async function accepting(env) {
  const calls = {
    nomad: 'X-Nomad-Token: $NOMAD_TOKEN" $NOMAD_ADDR/v1/jobs',
    consul: 'X-Consul-Token: $CONSUL_HTTP_TOKEN" $CONSUL_HTTP_ADDR/v1/acl/token/self',
    vault: 'X-Vault-Token: $VAULT_TOKEN" $VAULT_ADDR/v1/auth/token/lookup-self',
  };
  const asked = ALL.filter((name) => onlyTokens(env).some(([variable]) => variable.startsWith(name.toUpperCase())));
  const curl = (name) => `curl -s -o /dev/null -w '%{http_code} ' --cacert $NOMAD_CACERT -H "${calls[name]}`;
  const statuses = (await ok(onServer(env, asked.map(curl).join('; ')))).trim().split(' ');
  expect(statuses).toEqual(asked.map(() => expect.stringMatching(/^(200|403)$/)));
  return asked.filter((_, index) => statuses[index] === '200');
}

test("with only the developer's grant, a job is submitted through the tunnel, and no ACL token can be read", async () => {
  held.brief = await json(
    asDeveloper(['credentials', 'platform', '--role', 'developer', '--lifetime', '1m', '--json']),
  );
  expect(await accepting(held.brief.env)).toEqual(ALL);

  const allowed = [
    'nomad job run - >&2; nomad alloc logs -job ledger; consul catalog services',
    `echo '{"data":{"a":"b"}}' | vault write secret/data/team/a -`,
  ];
  const denied = [
    'nomad acl token list',
    'consul acl token list',
    'consul kv put a b',
    'vault list auth/token/accessors',
  ];
  const script = [...allowed, ...denied.map((one) => `${one} 2>&1 | grep -ci 'permission denied'`)];
  const output = await ok(through(script.join('\n'), busyboxJob('ledger', 'echo counting; sleep 900')));
  expect(output).toMatch(/^counting$[^]*^nomad-client$[^]*^version +1\n1\n1\n1\n1\n$/m);
  expect((await sandbox.denials()).map(({ action }) => action)).not.toContain('ssm:TerminateSession');
});

test('that grant gives no other tokens, no view of the cluster, no shell and no other port', async () => {
  for (const [method, path] of [
    ['GET', '/v1/credentials/platform'],
    ['POST', '/v1/credentials/platform/joining'],
    ['POST', '/v1/credentials/platform/roles/contractor/tokens'],
    ['POST', '/v1/clusters/platform/tokens/list'],
    ['GET', '/v1/clusters/platform'],
  ])
    expect((await sandbox.api(method, path, { as: keys })).status, path).toBe(403);

  const ssm = new SSM({ ...sandbox.aws, credentials: keys });
  const Target = (await viewOf(sandbox, 'platform')).nodes.find(({ name }) => name === SERVER).instanceId;
  const ssh = { Target, Parameters: { portNumber: ['22'] } };
  await expect(ssm.startSession({ Target })).rejects.toThrow('not authorized');
  await expect(ssm.startSession({ ...ssh, DocumentName: 'AWS-StartPortForwardingSession' })).rejects.toThrow(
    'not authorized',
  );
  await expect(ssm.startSession({ ...ssh, DocumentName: `${sandbox.settings.stack}-tunnel` })).rejects.toThrow(
    'portNumber',
  );
});

test('`nomad login` and `vault login` give a member of the group the same role, and others nothing', async () => {
  const script = `unset NOMAD_TOKEN VAULT_TOKEN
    nomad='timeout 90 nomad login -t {{.SecretID}}' vault='timeout 90 vault login -method=oidc -path=drover -token-only'
    PERSON=ada $nomad; echo; PERSON=ada $vault; echo
    if PERSON=eve $nomad >&2; then exit 3; fi; if PERSON=eve $vault >&2; then exit 4; fi`;
  const { status, stdout, stderr } = await through(script);
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/no role or policy bindings matched[^]*does not match any associated bound claim/);
  const [NOMAD_TOKEN, VAULT_TOKEN] = stdout.trim().split(/\s+/);
  held.ada = { env: { NOMAD_TOKEN, VAULT_TOKEN } };
  const rights =
    'nomad job status; vault read secret/data/team/a; nomad acl token list 2>&1; vault policy list 2>&1; true';
  expect(await ok(onServer(held.ada.env, rights))).toMatch(
    /^ledger [^]*map\[a:b\][^]*Permission denied[^]*permission denied/m,
  );
});

test("tokens expire, are listed by holder, and a leaver's are revoked", async () => {
  held.developer = await json(asDeveloper(['credentials', 'platform', '--role', 'developer', '--json']));
  held.contractor = await json(sandbox.drover(['credentials', 'platform', '--role', 'contractor', '--json']));
  const backup = (await sandbox.api('POST', '/v1/clusters/platform/backups')).body;
  expect((await ended(sandbox, backup)).state).toBe('succeeded');

  const { tokens } = await json(sandbox.drover(['tokens', 'platform', '--role', 'developer', '--json']));
  const { holder } = tokens.find(({ source }) => source === 'aws');
  expect(holder).toMatch(/^arn:aws:iam::\d+:user\/user-/);
  expect(new Set(tokens.map((one) => `${one.software} ${one.holder}`))).toEqual(
    new Set([...ALL.map((name) => `${name} ${holder}`), 'nomad ada@example.com', 'vault ada@example.com']),
  );

  await expect.poll(() => accepting(held.brief.env), { timeout: 120_000, interval: 3000 }).toEqual([]);
  expect(await accepting(held.developer.env)).toEqual(ALL);
  await ok(sandbox.drover(['tokens', 'platform', '--revoke', '--holder', holder.split('/').at(-1)]));
  expect([await accepting(held.developer.env), await accepting(held.ada.env)]).toEqual([[], ['nomad', 'vault']]);
  await ok(sandbox.drover(['tokens', 'platform', '--revoke', '--holder', 'ada@example.com']));
  expect([await accepting(held.ada.env), await accepting(held.contractor.env)]).toEqual([[], ALL]);
});

test('a role that leaves the file takes its tokens with it, and a restore revives none', async () => {
  await applyThroughApi(sandbox, { ...file, access: { ...file.access, roles: { developer } } });
  expect(await accepting(held.contractor.env)).toEqual([]);

  await ok(sandbox.drover(['restore', 'platform', '--yes', '--allow-replace']));
  for (const { env } of Object.values(held)) expect(await accepting(env)).toEqual([]);
  const { env } = (await sandbox.api('GET', '/v1/credentials/platform')).body;
  const policies = await ok(onServer(env, 'nomad acl policy list; consul acl policy list; vault policy list'));
  expect(policies.match(/drover-role-\w+/g)).toEqual(ALL.map(() => 'drover-role-developer'));
  expect(await ok(through('nomad job status'))).toMatch(/^ledger .* running/m);
});

test("neither a token nor the client's secret is readable in the table, the logs or a history", async () => {
  const tokens = Object.values(held).flatMap(({ env }) => onlyTokens(env).map(([, token]) => token));
  expect(tokens).toHaveLength(11);
  expect(await leaks(sandbox, [...tokens, provider.clientSecret])).toEqual([]);
});
