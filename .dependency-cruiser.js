// The layers of docs/internals/architecture.md. Type imports count; tests and testing/ folders may reach anywhere.
import { readFileSync } from 'node:fs';

const CORE = '^packages/core/src/';
const TESTS = '\\.(test|e2e)\\.ts$|/testing/';

/** From the top down. A folder imports only from later lines. The files beside the folders are below them all. */
const CORE_LAYERS = [
  ['steps', 'api', 'monitor'],
  ['workflow'],
  ['resources'],
  ['state'],
  ['plan'],
  ['cluster-file'],
  ['software'],
  ['aws', 'user-data'],
  ['model', 'crypto'],
];

/** From the top down. Any other folder of software/, such as rancher/, stands on kit/ alone. */
const HASHICORP_LAYERS = [['logs'], ['vault'], ['nomad'], ['consul'], ['hashicorp']];

const folders = (parent, names) => `${parent}(${names.join('|')})/`;
const forbid = (name, from, to, more) => ({ name, severity: 'error', from, to, ...more });

/** Within `parent`, each folder may import itself, the later lines and `base`. */
const layered = (parent, layers, base) =>
  layers.flatMap((line, index) =>
    line.map((name) =>
      forbid(
        `up-or-sideways-from-${name}`,
        { path: `${parent}${name}/` },
        { path: parent, pathNot: [base, folders(parent, [name, ...layers.slice(index + 1).flat()])] },
      ),
    ),
  );

const { exports } = JSON.parse(readFileSync(new URL('packages/core/package.json', import.meta.url), 'utf8'));
const entryPoints = Object.values(exports).map((path) => `^packages/core/${path.slice(2)}$`);
const library = (...names) => `node_modules/(${names.join('|')})/`;
const SOFTWARE = `${CORE}software/`;

export default {
  forbidden: [
    forbid('file-cycle', {}, { circular: true }),
    forbid('folder-cycle', {}, { circular: true }, { scope: 'folder' }),
    // An import that cannot be followed would escape every other rule. The package's entries name files that are built.
    forbid('unresolved', { pathNot: '^tools/pack/entries/' }, { couldNotResolve: true }),
    forbid('source-imports-test', {}, { path: TESTS, pathNot: 'node_modules/' }),

    ...layered(CORE, CORE_LAYERS, `${CORE}[^/]+$`),
    forbid('up-from-base', { path: `${CORE}[^/]+$` }, { path: `${CORE}[^/]+/` }),
    forbid('folder-in-no-layer', {}, { path: `${CORE}[^/]+/`, pathNot: [folders(CORE, CORE_LAYERS.flat()), TESTS] }),
    ...layered(SOFTWARE, HASHICORP_LAYERS, `${SOFTWARE}kit/`),
    forbid(
      'software-beyond-kit',
      { path: `${SOFTWARE}([^/]+)/`, pathNot: folders(SOFTWARE, HASHICORP_LAYERS.flat()) },
      { path: SOFTWARE, pathNot: folders(SOFTWARE, ['kit', '$1']) },
    ),

    forbid('sdk-outside-aws', { path: CORE, pathNot: `${CORE}aws/` }, { path: library('@aws-sdk', '@smithy') }),
    forbid(
      'core-knows-its-callers',
      { path: CORE },
      { path: ['^packages/(?!core/)', library('@middy', '@aws-lambda-powertools', 'aws-cdk-lib', 'commander')] },
    ),
    forbid('package-imports-tool', { path: '^packages/' }, { path: ['^(tools|e2e)/', library('@cloud-copilot')] }),
    forbid('not-an-entry-point', { pathNot: '^packages/core/' }, { path: '^packages/core/', pathNot: entryPoints }),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: ['node_modules/', TESTS] },
    exclude: { path: '^(packages|tools)/[^/]+/dist/' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'types'] },
  },
};
