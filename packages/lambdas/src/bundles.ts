import { buildSync } from 'esbuild';
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { FUNCTIONS } from './functions.ts';

const PACKAGE = dirname(import.meta.dirname);
const OUTPUT = join(PACKAGE, 'dist');
const STAMPS = join(OUTPUT, 'stamps.json');

/** When each input and output of the last build was changed, by path. */
type Stamps = Record<string, number | undefined>;

const changedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ctimeMs;

function isUpToDate(): boolean {
  if (!existsSync(STAMPS)) return false;
  const stamps = JSON.parse(readFileSync(STAMPS, 'utf8')) as Stamps;
  return import.meta.filename in stamps && Object.entries(stamps).every(([path, time]) => changedAt(path) === time);
}

/** Two builds may run at once, and neither may see half a file. */
function writeWhole(path: string, content: string): void {
  const temporary = join(OUTPUT, `${process.pid}.tmp`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, content);
  renameSync(temporary, path);
}

/** Builds `<folder>/<function>/index.mjs` for each Lambda, unless nothing has changed, and returns the folder. */
export function buildBundles(): string {
  if (isUpToDate()) return OUTPUT;
  const startedAt = Date.now();
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: PACKAGE,
    entryPoints: Object.keys(FUNCTIONS).map((name) => ({ in: `src/handlers/${name}.ts`, out: `${name}/index` })),
    outdir: OUTPUT,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    minify: true,
    platform: 'node',
    target: 'node24',
    format: 'esm',
    // The SDK's CommonJS build cannot be tree-shaken.
    mainFields: ['module', 'main'],
    // A CommonJS dependency still calls require for Node's own modules.
    banner: { js: "import{createRequire as $require}from'node:module';const require=$require(import.meta.url);" },
    metafile: true,
    write: false,
  });
  for (const file of outputFiles) writeWhole(file.path, file.text);

  const inputs = [import.meta.filename, ...Object.keys(metafile.inputs).map((path) => resolve(PACKAGE, path))];
  const stamps = [
    // An input that was saved during the build may have been read before that, so it gets a stamp that never matches.
    ...inputs.map((path) => [path, (changedAt(path) ?? 0) < startedAt ? changedAt(path) : 0]),
    ...outputFiles.map(({ path }) => [path, changedAt(path)]),
  ];
  writeWhole(STAMPS, JSON.stringify(Object.fromEntries(stamps)));
  return OUTPUT;
}
