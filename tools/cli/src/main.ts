import { systemClock } from '@drover/core';
import * as z from 'zod';
import { ownProcess } from './own-process.ts';
import { refuse } from './refusal.ts';
import { Terminal } from './terminal.ts';

const terminal = new Terminal(ownProcess);

async function main(args: readonly string[]): Promise<number> {
  // Before any parsing, so that the sandbox gets its arguments exactly as they were given.
  if (args[0] === 'sandbox') return (await import('./commands/sandbox.ts')).runSandbox(args.slice(1));

  // Compiling a schema pays only when it checks many values.
  z.config({ jitless: true });
  // The bundle has its own copy of the SDK, so which Node later copies will need is nothing to the user.
  process.env['AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED'] ??= 'true';
  const { run } = await import('./program.ts');
  return run(args, { terminal, clock: systemClock, env: process.env });
}

// The bundle is a script, which cannot await at its top level.
void main(process.argv.slice(2))
  .catch((error: unknown) => refuse(terminal, error))
  .then((status) => (process.exitCode = status));
