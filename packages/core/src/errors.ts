/** One thing wrong with a cluster file. The CLI turns `path` into a file name and a line. */
export interface Problem {
  readonly path: readonly (string | number)[];
  readonly message: string;
  /** The way out. */
  readonly hint: string;
}

/** Why an operation or a request failed, in the form that is stored and shown. Never holds a secret. */
export interface Failure {
  /** Stable, in UPPER_SNAKE_CASE, and listed in docs/reference/errors.md. */
  readonly code: string;
  readonly message: string;
  /** What to do next. */
  readonly hint: string;
  readonly node?: string;
  readonly step?: string;
  /** The end of the relevant log. */
  readonly log?: string;
}

/** A failure that trying again at once will not mend. */
export class DroverError extends Error {
  override readonly name = 'DroverError';
  readonly failure: Failure;

  constructor(failure: Failure, options?: ErrorOptions) {
    super(failure.message, options);
    this.failure = failure;
  }
}

/** A cluster file that cannot be applied, with all of its problems. */
export class InvalidSpecError extends Error {
  override readonly name = 'InvalidSpecError';
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super(problems.map((problem) => `${problem.path.join('.')}: ${problem.message}`).join('\n'));
    this.problems = problems;
  }
}

/** A fault that is likely to pass. The state machines retry on this name. */
export class TransientError extends Error {
  override readonly name = 'TransientError';
}

/** Narrows a value that AWS's types or an earlier step guarantee, and names it if the guarantee is broken. */
export function required<T>(value: T | null | undefined, what: string): T {
  if (value === undefined || value === null) throw new Error(`${what} is missing`);
  return value;
}

export const formatTooNew = (what: string): DroverError =>
  new DroverError({
    code: 'FORMAT_TOO_NEW',
    message: `${what} was written by a newer Drover.`,
    hint: 'Deploy that version of the stack again.',
  });
