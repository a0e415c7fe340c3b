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
