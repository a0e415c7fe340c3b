import { clusterFileSchema, readClusterFile } from '@drover/core/cluster-file';
import { ROUTES } from '@drover/core/contract';
import { Ajv } from 'ajv';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { EXAMPLES } from './examples.ts';
import { drover } from './testing/fake-api.ts';

const ROOT = join(import.meta.dirname, '../../..');
const PAGES = globSync(['README.md', 'docs/**/*.md'], { cwd: ROOT });
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const found = (pattern) => PAGES.flatMap((page) => [...read(page).matchAll(pattern)].map(([, text]) => [page, text]));
const samples = (language) => found(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, 'gm'));

test('each whole cluster file in the manual is valid, and each part of one fits the schema', () => {
  const fits = new Ajv({ strict: false }).compile(clusterFileSchema());
  expect(samples('yaml').length).toBeGreaterThan(15);
  for (const [page, text] of samples('yaml')) {
    const part = parse(text);
    if (part.name && !part.extends) readClusterFile(page, (path) => Buffer.from(path === page ? text : 'text'));
    const places = [part, { defaults: part }, { defaults: { cloudInit: part } }, { rancher: part }];
    expect(
      places.some((place) => fits({ name: 'a', groups: { b: {} }, ...place })),
      `${page}:\n${text}`,
    ).toBe(true);
  }
});

test('each command line in the manual and the help uses a command and flags that exist', async () => {
  const blocks = [
    ...samples('sh'),
    ...found(/`((?:tools\/)?drover [^`]+)`/g),
    ...Object.values(EXAMPLES).map((line) => ['help', `drover ${line}`]),
  ];
  expect(blocks.length).toBeGreaterThan(50);
  for (const [page, text] of blocks) {
    for (const [, command, rest] of text.matchAll(/(?:^|[ (/])drover ([a-z][a-z-]+)(.*?)(?: -- | #|[|)]|$)/gm)) {
      expect(Object.keys(EXAMPLES), page).toContain(command);
      if (command === 'sandbox') continue;
      const { stdout } = await drover([command, '--help']);
      for (const flag of rest.match(/--[\w-]+/g) ?? []) expect(stdout, `${page}: ${command}`).toContain(`${flag} `);
    }
  }
});

test('the page on the CLI has every command, and each that reads takes --json', async () => {
  const notReading = ['deploy', 'init', 'user-data', 'pause', 'resume', 'shell', 'completion', 'sandbox'];
  for (const command of Object.keys(EXAMPLES)) {
    expect(read('docs/reference/cli.md')).toMatch(new RegExp(`^\\| [^|]*\`${command}[ \`]`, 'm'));
    if (!notReading.includes(command)) expect((await drover([command, '--help'])).stdout).toContain('--json');
  }
});

test('the page on the API has every route', () => {
  const routes = Object.keys(ROUTES).filter((route) => !route.includes('/prefixes/'));
  expect(routes.filter((route) => !read('docs/reference/api.md').includes(`\`${route}\``))).toEqual([]);
});

test('the samples import only what the package exports', () => {
  const offered = Object.keys(JSON.parse(read('package.json')).exports).map((path) => join('drover', path));
  const imported = found(/^import .* from '(@?drover[^']*)'/gm);
  expect(imported.length).toBeGreaterThan(1);
  expect(imported.filter(([, path]) => !offered.includes(path))).toEqual([]);
});

test('each link within the manual leads to a page and a heading', () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/^#+ |[^\w -]/g, '')
      .replaceAll(' ', '-');
  const broken = found(/\]\((?!https?:)([^)\s]+)\)/g).filter(([page, link]) => {
    const [file, anchor] = link.split('#');
    const path = file ? join(dirname(page), file) : page;
    return (
      !existsSync(join(ROOT, path)) ||
      (anchor &&
        !read(path)
          .match(/^#+ .*/gm)
          .map(anchorOf)
          .includes(anchor))
    );
  });
  expect(broken).toEqual([]);
});
