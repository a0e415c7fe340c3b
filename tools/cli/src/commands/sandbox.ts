import { runFromSource } from '../source-tree.ts';

export const runSandbox = (args: readonly string[]): Promise<number> =>
  runFromSource('tools/sandbox/src/main.ts', args);
