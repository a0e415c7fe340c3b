import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { isUpToDate, OUTPUT } from './stamps.ts';

/** Builds `<folder>/<function>/index.mjs` for each Lambda, unless nothing has changed, and returns the folder. */
export function buildBundles(): string {
  // A construct cannot await, and esbuild's synchronous call takes no plugins.
  if (!isUpToDate()) execFileSync(process.execPath, [join(import.meta.dirname, 'compile.ts')], { stdio: 'pipe' });
  return OUTPUT;
}
