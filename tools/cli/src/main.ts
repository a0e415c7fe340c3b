import { systemClock } from '@drover/core/clock';
import { Terminal } from './terminal.ts';

const args = process.argv.slice(2);

if (args[0] === 'sandbox') {
  // Before any parsing, so that the sandbox gets its arguments exactly as they were given.
  const { runSandbox } = await import('./commands/sandbox.ts');
  process.exitCode = await runSandbox(args.slice(1));
} else {
  // A reader such as `head` may leave early. The exit status must still tell how the operation ended.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  const { run } = await import('./program.ts');
  process.exitCode = await run(args, { terminal: new Terminal(process), clock: systemClock, env: process.env });
}
