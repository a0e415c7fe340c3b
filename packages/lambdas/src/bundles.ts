import { buildSync } from 'esbuild';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { FUNCTIONS } from './functions.ts';

const PACKAGE = dirname(import.meta.dirname);
const OUTPUT = join(PACKAGE, 'dist');
const NODE_SCRIPTS = join(PACKAGE, '..', 'core', 'node-scripts');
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

/** The scripts by name, and the paths to watch. A folder's stamp changes when it gains a script. */
function readNodeScripts(): { scripts: Record<string, string>; paths: string[] } {
  const names = readdirSync(NODE_SCRIPTS, { recursive: true, encoding: 'utf8' }).sort();
  const paths = [NODE_SCRIPTS, ...names.map((name) => join(NODE_SCRIPTS, name))];
  const scripts = paths
    .filter((path) => statSync(path).isFile())
    .map((path) => [relative(NODE_SCRIPTS, path).replaceAll(sep, '/'), readFileSync(path, 'utf8')] as const);
  return { scripts: Object.fromEntries(scripts), paths };
}

/** Builds `<folder>/<function>/index.mjs` for each Lambda, unless nothing has changed, and returns the folder. */
export function buildBundles(): string {
  if (isUpToDate()) return OUTPUT;
  const startedAt = Date.now();
  const { scripts, paths: scriptPaths } = readNodeScripts();
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: PACKAGE,
    entryPoints: Object.keys(FUNCTIONS).map((name) => ({ in: `src/handlers/${name}.ts`, out: `${name}/index` })),
    outdir: OUTPUT,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    minify: true,
    define: { BUNDLED_NODE_SCRIPTS: JSON.stringify(scripts) },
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

  const inputs = [
    import.meta.filename,
    ...scriptPaths,
    ...Object.keys(metafile.inputs).map((path) => resolve(PACKAGE, path)),
  ];
  const stamps = [
    // An input that was saved during the build may have been read before that, so it gets a stamp that never matches.
    ...inputs.map((path) => [path, (changedAt(path) ?? 0) < startedAt ? changedAt(path) : 0]),
    ...outputFiles.map(({ path }) => [path, changedAt(path)]),
  ];
  writeWhole(STAMPS, JSON.stringify(Object.fromEntries(stamps)));
  return OUTPUT;
}
