import { CliError, EXIT } from './errors.ts';
import type { Terminal } from './terminal.ts';

const isSystemError = (error: unknown): error is NodeJS.ErrnoException => error instanceof Error && 'syscall' in error;

/** Only a fault in Drover itself shows its stack. What the operating system refuses is none. */
function asCliError(error: unknown): CliError {
  if (error instanceof CliError) return error;
  if (isSystemError(error)) return new CliError(EXIT.failed, error.message, 'Fix that, and run the command again.');
  const stack = error instanceof Error ? error.stack : undefined;
  const hint = 'This is a fault in Drover.';
  return new CliError(EXIT.failed, stack ?? String(error), hint, { code: 'INTERNAL_ERROR', title: String(error) });
}

/** Says why a command has ended, and returns its exit status. With `json`, standard output is left holding one document. */
export function refuse(terminal: Terminal, thrown: unknown, json = false): number {
  const { message, hint, refusal, exitStatus } = asCliError(thrown);
  if (json && !terminal.hasPrinted) terminal.printJson(refusal);
  if (message) terminal.note(message, 'red');
  if (hint) terminal.note(hint);
  return exitStatus;
}
