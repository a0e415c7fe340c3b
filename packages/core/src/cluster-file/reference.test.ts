import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readClusterFile } from './cluster-file.ts';
import { fieldLists } from './testing/reference.ts';

const PAGE = join(import.meta.dirname, '../../../../docs/reference/cluster-file.md');
const FIELDS = /(?<=<!-- prettier-ignore-start -->\n).*(?=<!-- prettier-ignore-end -->)/s;

it('docs/reference/cluster-file.md lists the fields of the schema (run this test with --update to rewrite them)', async () => {
  const page = readFileSync(PAGE, 'utf8');
  expect(page).toMatch(FIELDS);
  await expect(page.replace(FIELDS, () => `\n${fieldLists()}\n\n`)).toMatchFileSnapshot(PAGE);
});

it.each(['cluster-file.md', 'user-data.md'])(
  'the first sample in docs/reference/%s is a valid cluster file',
  (name) => {
    const [, sample] = /```yaml\n(.*?)```/s.exec(readFileSync(join(PAGE, '..', name), 'utf8'))!;
    expect(readClusterFile('sample', (path) => Buffer.from(path === 'sample' ? sample! : 'text')).spec.name).toBe(
      'shop',
    );
  },
);
