import { AwsError } from '../aws/errors.ts';
import { DroverError, InvalidSpecError, type Failure } from '../errors.ts';
import { lastLinesWithin, linesThatMatter } from '../model/log-lines.ts';
import type { StepInput } from '../model/phases.ts';

const LOG_CHARACTERS = 6_000;
const TEXT_CHARACTERS = 4_000;

function awsFailure({ kind, message }: AwsError): Failure {
  if (kind === 'quota') {
    return { code: 'QUOTA_EXCEEDED', message, hint: 'Raise the quota in Service Quotas, or ask for less.' };
  }
  if (kind === 'denied') {
    const hint = "Check the account's service control policies, and the drover:allow tag of what the file refers to.";
    return { code: 'AWS_DENIED', message, hint };
  }
  return { code: 'AWS_ERROR', message, hint: 'Fix what AWS names, then run the command again.' };
}

function describe(error: unknown): Failure {
  if (error instanceof DroverError) return error.failure;
  if (error instanceof AwsError) return awsFailure(error);
  if (error instanceof InvalidSpecError) {
    return { code: 'INVALID_SPEC', message: error.message, hint: error.problems.map(({ hint }) => hint).join('\n') };
  }
  return {
    code: 'INTERNAL_ERROR',
    message: error instanceof Error ? error.message : String(error),
    hint: "This is a fault in Drover. The step's Lambda has logged it; running the command again is safe.",
  };
}

/** Cut to fit a table item and the 32 KB that Step Functions keeps of a cause. */
export function failureOf(error: unknown, step: string): Failure {
  const failure = describe(error);
  return {
    step,
    ...failure,
    message: failure.message.slice(0, TEXT_CHARACTERS),
    hint: failure.hint.slice(0, TEXT_CHARACTERS),
    log: failure.log && lastLinesWithin(LOG_CHARACTERS, linesThatMatter(failure.log)),
  };
}

/** For a step that could not say why it failed: it ran out of retries, time or memory. */
export function failureOfExecution(error: StepInput['error']): Failure {
  const cause = error?.Cause ?? '';
  const message = /"errorMessage":\s*"((?:[^"\\]|\\.)*)"/.exec(cause)?.[1] ?? cause;
  return {
    code: 'STEP_GAVE_UP',
    message: `A step kept failing with ${error?.Error ?? 'an unknown error'}: ${message}`.slice(0, TEXT_CHARACTERS),
    hint: 'Run the command again: it carries on from where this one stopped.',
  };
}
