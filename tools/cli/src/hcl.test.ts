import { expect, test } from 'vitest';
import { drover, fakeApi } from './testing/fake-api.ts';

async function validate(job) {
  const api = await fakeApi();
  api.file(job, 'web.hcl');
  const groups = 'groups: { all: { count: 1, roles: [consul-server, nomad-server, nomad-client] } }';
  return drover(['validate', api.file(`name: web\n${groups}\nnomad:\n  jobs:\n    - file: web.hcl\n`)]);
}

test.each([
  ['job "web" {\n  group "web" {\n}\n', '(web.hcl:1): Unclosed configuration block'],
  [
    'job "web" {\n  type = "a"\n  type = "b"\n}\n',
    '(web.hcl:3): Attribute redefined\n  The argument "type" was already set at line 2.',
  ],
  ['job "web" {\n  type = \'a\'\n}\n', '(web.hcl:2): Invalid character'],
])("validate names the line of a job's syntax error (%#)", async (job, message) => {
  const stderr = expect.stringContaining(`web.yaml:5: nomad.jobs[0]: is not valid HCL ${message}`);
  expect(await validate(job)).toMatchObject({ status: 2, stderr });
});

test.each([
  'job "web" {\n  meta {\n    a = "${attr.kernel.name}"\n    b = [for x in var.y[*].z : upper(x)]\n  }\n  meta "x" {}\n}\n',
  '{ "Job": { "ID": "web" } }',
])('validate takes what only Nomad can judge (%#)', async (job) => {
  expect(await validate(job)).toMatchObject({ status: 0 });
});

async function validateRole(policy) {
  const api = await fakeApi();
  const groups = 'groups: { all: { count: 1, roles: [consul-server, nomad-server, nomad-client] } }';
  const access = `access:\n  roles:\n    dev:\n      nomad: ${JSON.stringify(policy)}\n`;
  return drover(['validate', api.file(`name: web\n${groups}\n${access}`)]);
}

test.each([
  ['namespace "default" {\n  policy = "read"\n', '(its own line 1): Unclosed configuration block'],
  ['node {\n  policy = "read\n}\n', '(its own line 2): Invalid multi-line string'],
  ["node {\n  policy = 'read'\n}\n", '(its own line 2): Invalid character'],
  ['namespace "a" {\n  capabilities = ["read-job" "read-logs"]\n}\n', '(its own line 2): Missing item separator'],
])("validate names the line of a syntax error in a role's policy (%#)", async (policy, message) => {
  const stderr = expect.stringContaining(`web.yaml:6: access.roles.dev.nomad: is not valid HCL ${message}`);
  expect(await validateRole(policy)).toMatchObject({ status: 2, stderr });
});

test.each([
  'node { policy = "read" } agent { policy = "read" }',
  'namespace "a" { policy = "read", capabilities = ["submit-job"] }',
  'namespace "a" { variables { path "*" { capabilities = ["read"] } } }',
  'namespace "a"\n{\n  "policy" = "read",\n}\n',
  '{ "node": { "policy": "read" } }',
])('validate takes a policy that only HCL 1 allows (%#)', async (policy) => {
  expect(await validateRole(policy)).toMatchObject({ status: 0 });
});
