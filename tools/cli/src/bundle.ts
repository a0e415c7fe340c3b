import { BUNDLING } from '@drover/lambdas/bundling';
import { build, type BuildOptions } from 'esbuild';
import { renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';

/** Bundles the CLI into one CommonJS file, which starts in a third of the time that its source takes. */
export async function bundleCli(path: string, { define, ...more }: BuildOptions = {}): Promise<void> {
  const startedAt = new Date();
  const draft = `${path}.${process.pid}`;
  await build({
    ...BUNDLING,
    entryPoints: [join(import.meta.dirname, 'main.ts')],
    outfile: draft,
    format: 'cjs',
    // It reads its WebAssembly from its own folder.
    external: ['@cdktf/hcl2json'],
    minifyWhitespace: true,
    supported: { 'dynamic-import': false },
    define: { ...BUNDLING.define, 'import.meta.dirname': '__dirname', ...define },
    ...more,
  });
  // A source that is saved during the build must count as newer than the bundle.
  utimesSync(draft, startedAt, startedAt);
  // Other commands may be starting, and none may see half a file.
  renameSync(draft, path);
}

if (import.meta.main) await bundleCli(join(import.meta.dirname, '..', 'dist', 'cli.cjs'));
