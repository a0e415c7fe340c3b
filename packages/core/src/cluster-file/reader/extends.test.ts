import { expect, it } from 'vitest';
import { readClusterFile } from '../cluster-file.ts';
import { parseSpec } from '../parse.ts';

const read = (files) =>
  readClusterFile('env/prod.yaml', (path, maxBytes) => {
    if (files[path] === undefined) throw Object.assign(new Error(), { code: 'ENOENT' });
    return Buffer.from(files[path]).subarray(0, maxBytes);
  });
const over = (base, own, others = {}) =>
  read({ 'base.yaml': base, 'env/prod.yaml': `extends: ../base.yaml\n${own}`, ...others });

const BASE = `name: shop
tags: { team: a, env: dev }
defaults:
  instanceType: m5.large
groups:
  app:
    count: 2
    cloudInit:
      packages: [jq, git]
`;

it('merges maps by key and replaces lists, and a key with no value inherits', () => {
  const { spec } = over(
    BASE,
    'name: prod\ntags: { env: prod }\ngroups:\n  app: { count: , cloudInit: { packages: [vim] } }\n  db: {}',
  );
  expect(spec).toMatchObject({
    name: 'prod',
    tags: { team: 'a', env: 'prod' },
    groups: { app: { count: 2, cloudInit: { packages: ['vim'] } }, db: { instanceType: ['m5.large'] } },
  });
  expect(spec).not.toHaveProperty('extends');
});

it('replaces a lone item whole, as the list that it stands for', () => {
  const files = (item) => `name: a\ngroups: { app: { cloudInit: { writeFiles: ${item} } } }`;
  const { spec } = over(files('{ path: /a, content: a, permissions: "0777" }'), files('{ path: /b, content: b }'));
  expect(spec).toEqual(over('name: a', files('[{ path: /b, content: b }]')).spec);
});

it('reads each include, and each further file, beside the file that names it', () => {
  const config = (path) => `groups: { app: { cloudInit: { configFiles: { ${path}: { file: app.conf } } } } }`;
  const { spec } = over(`extends: org/all.yaml\n${config('/base')}`, config('/prod'), {
    'org/all.yaml': `name: a\n${config('/org')}`,
    'org/app.conf': 'of org',
    'app.conf': 'of base',
    'env/app.conf': 'of prod',
  });
  expect(spec.groups.app.cloudInit.configFiles).toMatchObject({
    '/org': { content: 'of org' },
    '/base': { content: 'of base' },
    '/prod': { content: 'of prod' },
  });
});

it.each([
  [BASE.replace('count: 2', 'count: two'), 'groups: { app: { spot: true } }', 'base.yaml:7: groups.app.count: must be'],
  [BASE, 'groups:\n  app:\n    count: two', 'env/prod.yaml:4: groups.app.count: must be'],
  [BASE.replace('m5.large', 'big!'), 'groups: { db: {} }', 'base.yaml:4: defaults.instanceType'],
  [BASE.replace('git', '"a b"'), 'name: prod', 'base.yaml:9: groups.app.cloudInit.packages[1]'],
  [BASE, 'groups: { app: { cloudInit: { packages: "a b" } } }', 'env/prod.yaml:2: groups.app.cloudInit.packages'],
  [`${BASE}      configFiles: { /a: { file: gone } }`, '', /^base.yaml:10: .*: gone does not exist\n[^\n]*$/],
  [`${BASE}name: again`, '', 'base.yaml:10: repeats the key'],
  [`${BASE}\tname: [`, '', 'base.yaml:10: is indented with a tab'],
  ['groups: { app: {} }', '', 'env/prod.yaml: name: is required'],
  ['- a', '', 'env/prod.yaml:1: extends: base.yaml is not a map of fields'],
  [undefined, '', 'env/prod.yaml:1: extends: base.yaml does not exist'],
  ['extends: [a, b]', '', 'base.yaml:1: extends: must be text, but is a list'],
  [
    '\nextends: ./env/prod.yaml',
    '',
    'base.yaml:2: extends: makes a cycle: env/prod.yaml extends base.yaml extends env/prod.yaml',
  ],
])('names the file and line that caused a problem (%#)', (base, own, message) => {
  expect(() => over(base, own)).toThrow(message);
});

it("places the API's problems in the file that has the field", () => {
  const problems = [['name'], ['groups', 'app', 'instanceType', 0]].map((path) => ({ path, message: '', hint: '' }));
  expect(over(BASE, 'name: prod').locate(problems)).toMatchObject([
    { file: 'env/prod.yaml', line: 2 },
    { file: 'base.yaml', line: 4, field: 'defaults.instanceType[0]' },
  ]);
});

it.each([
  ['bytes', `# ${'x'.repeat(600_000)}`, 'limit of 1 MiB'],
  ['entries', `x-list: [${'1,'.repeat(16_000)}]`, '30,000 keys'],
  ['written-out size', `x-a: &a ${'x'.repeat(100_000)}\nnomad: { config: { a: [${'*a,'.repeat(25)}] } }`, 'grows past'],
])('counts the %s of all files together', (_, part, message) => {
  expect(() => over(BASE + part, part)).toThrow(message);
});

it('the API, which reads no files, says so', () => {
  expect(() => parseSpec({ extends: 'base.yaml', name: 'a', groups: { b: {} } })).toThrow('extends: refers to a file');
});
