import { build, type Plugin } from 'esbuild';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { FUNCTIONS } from './functions.ts';
import { OUTPUT, saveBuild } from './stamps.ts';

const PACKAGE = dirname(import.meta.dirname);
const NODE_SCRIPTS = join(PACKAGE, '..', 'core', 'node-scripts');

/** The scripts by name, and the paths to watch. A folder's stamp changes when it gains a script. */
function readNodeScripts(): { scripts: Record<string, string>; paths: string[] } {
  const names = readdirSync(NODE_SCRIPTS, { recursive: true, encoding: 'utf8' }).sort();
  const paths = [NODE_SCRIPTS, ...names.map((name) => join(NODE_SCRIPTS, name))];
  const scripts = paths
    .filter((path) => statSync(path).isFile())
    .map((path) => [relative(NODE_SCRIPTS, path).replaceAll(sep, '/'), readFileSync(path, 'utf8')] as const);
  return { scripts: Object.fromEntries(scripts), paths };
}

/**
 * The SDK's schemas write keys as `[_name]:`, where `_name` is a constant string. To esbuild a computed key may have a
 * side effect, so it would keep the schema of every call: 590 kB for EC2 alone. Spelled out, unused ones are dropped.
 */
const plainSchemaKeys: Plugin = {
  name: 'plain-schema-keys',
  setup(bundler) {
    bundler.onLoad({ filter: /@aws-sdk.*schemas_\d+\.js$/ }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      const strings = new Map([...source.matchAll(/^const (_\w+) = (".*");$/gm)].map(([, name, text]) => [name, text]));
      return { contents: source.replace(/\[(_\w+)\](?=:)/g, (key, name: string) => strings.get(name) ?? key) };
    });
  },
};

const startedAt = Date.now();
const { scripts, paths: scriptPaths } = readNodeScripts();
const { outputFiles, metafile } = await build({
  absWorkingDir: PACKAGE,
  entryPoints: Object.keys(FUNCTIONS).map((name) => ({ in: `src/handlers/${name}.ts`, out: `${name}/index` })),
  outdir: OUTPUT,
  outExtension: { '.js': '.mjs' },
  bundle: true,
  minify: true,
  define: { BUNDLED_NODE_SCRIPTS: JSON.stringify(scripts) },
  alias: { '@aws-sdk/credential-provider-node': './src/role-credentials.ts' },
  plugins: [plainSchemaKeys],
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

const sources = Object.keys(metafile.inputs).map((path) => resolve(PACKAGE, path));
const recipe = [import.meta.filename, join(import.meta.dirname, 'functions.ts')];
saveBuild(startedAt, [...recipe, ...scriptPaths, ...sources], outputFiles);
