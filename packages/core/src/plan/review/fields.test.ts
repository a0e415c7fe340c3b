import { expect, test } from 'vitest';
import { parseSpec } from '../../cluster-file/parse.ts';
import { withFields } from './fields.ts';
import { withoutSecrets } from './secret-text.ts';

const spec = ({ cloudInit = {}, ...nomad } = {}) =>
  parseSpec({
    name: 'shop',
    nomad,
    groups: { all: { count: 1, roles: ['consul-server', 'nomad-server', 'nomad-client'] }, app: { cloudInit } },
  });

function fieldsOf(applied, wanted, kind = 'cluster', name = 'shop') {
  const [{ fields }] = withFields([{ action: 'update', kind, name, reason: '' }], { applied, wanted });
  return fields;
}

const conf = (content) => spec({ cloudInit: { configFiles: { '/etc/app.conf': content } } });

test('a job is compared with its former self, wherever it stands in the list', () => {
  const job = (source, count) => ({ source, content: `job "${source}" {\n  count = ${count}\n}\n` });
  const [applied, wanted] = [spec({ jobs: [job('a', 1), job('b', 1)] }), spec({ jobs: [job('b', 2), job('a', 1)] })];
  expect(fieldsOf(applied, wanted, 'job', 'b')).toEqual([
    { path: 'nomad.jobs.b.content', before: job('b', 1).content, after: job('b', 2).content },
  ]);
  expect(fieldsOf(applied, wanted, 'job', 'a')).toEqual([]);
});

const places = (secret) => ({
  'a job variable': { jobs: [{ content: 'job "a" {}', vars: { x: secret, deep: { list: [secret] } } }] },
  "a job's text": { jobs: [{ content: `job "a" {\n  env {\n    DB_PASSWORD = "${secret}"\n  }\n}` }] },
  'a private file': { cloudInit: { writeFiles: [{ path: '/etc/a', content: secret, permissions: '0640' }] } },
  'a file that is named as one': { cloudInit: { configFiles: { '/srv/.env': `A=${secret}` } } },
  'a command': { cloudInit: { runcmd: [`join --token ${secret}`, ['join', '--password', secret]] } },
  'further settings': { config: { telemetry: { circonus_api_token: secret } } },
});

test.each(Object.keys(places('')))('a secret in %s is not shown as it comes, changes or goes', (place) => {
  const [first, second] = ['hunter-one', 'hunter-two'].map((secret) => spec(places(secret)[place]));
  const bare = parseSpec({ name: 'shop', groups: { other: {} } });
  for (const [applied, wanted] of [
    [spec(), first],
    [first, second],
    [first, spec()],
    [first, bare],
    [bare, first],
  ]) {
    expect(fieldsOf(applied, wanted)).not.toEqual([]);
    expect(JSON.stringify(fieldsOf(applied, wanted))).not.toContain('hunter');
  }
  expect(JSON.stringify(fieldsOf(first, second))).toContain('(hidden, new)');
});

test('a file that becomes readable to all does not give away its old text', () => {
  const file = (content, permissions) => spec({ cloudInit: { writeFiles: [{ path: '/a', content, permissions }] } });
  expect(JSON.stringify(fieldsOf(file('hunter', '0600'), file('x', '0644')))).not.toContain('hunter');
});

test('a hidden line that changes beside a plain one is marked', () => {
  const [{ after }] = fieldsOf(conf('port=1\npassword = a\nsecret=b\n'), conf('port=2\npassword = c\nsecret=b\n'));
  expect(after).toBe('port=2\npassword = (hidden, new)\nsecret=(hidden)\n');
});

test('the stored text is not given to who sends another in its place, or none', () => {
  const stored = conf(Array.from({ length: 12 }, (_, line) => `unlabelled ${line}\n`).join(''));
  expect(fieldsOf(stored, conf('x'))).toMatchObject([{ before: '(12 lines, not shown)', after: 'x' }]);
  expect(fieldsOf(stored, spec())).toMatchObject([{ before: { content: '(12 lines, not shown)' }, after: null }]);
});

test('values that would not fit in an answer are left out, and their paths are not', () => {
  const [applied, wanted] = ['a', 'b'].map((one) => spec({ jobs: [{ content: `${one} `.repeat(600_000) }] }));
  expect(fieldsOf(applied, wanted)).toMatchObject([
    { path: 'nomad.jobs["#1"].content', after: expect.stringContaining('left out') },
  ]);
});

test.each([
  'password: hunter2',
  '{"apiKey": "hunter2"}',
  'export AWS_SECRET_ACCESS_KEY=hunter2',
  'url = postgres://app:hunter2@db/app',
  'curl -H "Authorization: Bearer hunter2" https://example.com',
  'curl -u app:hunter2 https://example.com',
  'mysql -phunter2',
  'requirepass hunter2',
  'export SMTP_PASS_PROD=hunter2',
  'redis-cli -h cache -a hunter2 ping',
  'htpasswd -bc /etc/users app hunter2',
  'echo app:hunter2 | sudo chpasswd',
  'chpasswd <<< app:hunter2',
  'echo hunter2 | docker login -u app --password-stdin',
  '<password>hunter2</password>',
  'token: |\n  hunter2\n\n  hunter2',
  'secret = <<EOT\nhunter2\nEOT',
  '- name: DB_PASSWORD\n  value: hunter2',
  '-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----',
  'x = hunter2AbCdEfGh123456',
  'app:$6$hunter2$abcdefgh',
])('%j is hidden, and the line after it is not', (text) => {
  const shown = withoutSecrets(`${text}\nport = 80`);
  expect(shown).not.toContain('hunter2');
  expect(shown.split('\n').slice(text.split('\n').length)).toEqual(['port = 80']);
});

test.each([
  'key_prefix "app/" { policy = "write" }',
  'path "secret/data/app/*" { capabilities = ["read"] }',
  `image = "app@sha256:${'ab12'.repeat(16)}"`,
  'ExecStart=/usr/local/bin/ledger --port 8080',
  'echo ready | tee /run/app/state',
])('%j is shown as it is', (text) => expect(withoutSecrets(text)).toBe(text));
