import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const root = join(import.meta.dirname, '../../..');
const read = (path: string) => readFileSync(join(root, path), 'utf8');
const USE = /(?:\bcode: '|Refusal\(\s*\d+,\s*'|\bfail |_unit "\$unit" |waitingFor\(\s*[^,]+,\s*')([A-Z][A-Z_]{4,})\b/g;

test('the manual lists every error code', () => {
  const files = globSync('packages/{core,lambdas}/{src,node-scripts}/**/*.{ts,sh}', { cwd: root });
  const sources = files.filter((path) => !/\.test\.|\.e2e\.|\/testing\//.test(path)).map(read);
  const codes = new Set(sources.flatMap((text) => [...text.matchAll(USE)].map((match) => match[1])));
  const manual = read('docs/reference/errors.md');
  expect(codes.size).toBeGreaterThan(60);
  expect([...codes].filter((code) => !manual.includes(`\`${code}\``))).toEqual([]);
});
