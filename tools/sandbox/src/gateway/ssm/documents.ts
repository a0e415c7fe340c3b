import { AwsError } from '../aws-error.ts';
import type { HostCommand } from '../../hosts/hosts.ts';

const MAX_DOCUMENT_BYTES = 64 * 1024;
const DEFAULT_TIMEOUT_SECONDS = 3600;
const REFERENCE = /{{\s*([\w:./-]+)\s*}}/g;

interface Parameter {
  readonly type: string;
  readonly default?: string | string[];
  readonly allowedPattern?: string;
  readonly allowedValues?: string[];
  readonly minChars?: number;
  readonly maxChars?: number;
}

export type Parameters = Readonly<Record<string, Parameter>>;

interface Step {
  readonly action: string;
  readonly name: string;
  readonly inputs: { readonly runCommand: string[]; readonly timeoutSeconds?: string | number };
}

export interface CommandDocument {
  readonly name: string;
  readonly content: string;
  readonly parameters: Parameters;
  readonly step: Step;
}

export type Values = Readonly<Record<string, readonly string[]>>;

const badContent = (message: string) => new AwsError('InvalidDocumentContent', message);

function checkPattern(name: string, pattern: string): void {
  // SSM's patterns are RE2, which has no look-around, back-reference or count over 1,000.
  const counts = [...pattern.matchAll(/{(\d+),?(\d*)}/g)].flatMap((found) => found.slice(1).map(Number));
  if (/\(\?<?[=!]|\\[1-9]/.test(pattern) || counts.some((count) => count > 1000)) {
    throw badContent(`The allowedPattern of ${name} is not valid RE2.`);
  }
}

export function checkParameters(parameters: Parameters, usedBy: object): void {
  for (const [key, { allowedPattern = '' }] of Object.entries(parameters)) {
    if (!/^[a-zA-Z0-9]+$/.test(key)) throw badContent(`Parameter name ${key} is not alpha-numeric.`);
    checkPattern(key, allowedPattern);
  }
  for (const [, key = ''] of JSON.stringify(usedBy).matchAll(REFERENCE)) {
    if (!Object.hasOwn(parameters, key)) throw badContent(`Parameter "${key}" is not declared.`);
  }
}

export function parseDocument(name: string, content: string): CommandDocument {
  if (Buffer.byteLength(content) > MAX_DOCUMENT_BYTES)
    throw new AwsError('MaxDocumentSizeExceeded', 'A document holds 64 KB.');
  let parsed: { schemaVersion?: string; parameters?: Record<string, Parameter>; mainSteps?: Step[] };
  try {
    parsed = JSON.parse(content) as typeof parsed;
  } catch {
    throw badContent('JSON not well-formed.');
  }
  const { schemaVersion, parameters = {}, mainSteps: [step, ...more] = [] } = parsed;
  if (schemaVersion !== '2.2' || step?.action !== 'aws:runShellScript' || more.length > 0) {
    throw badContent('The sandbox runs only documents of schema 2.2 with one aws:runShellScript step.');
  }
  checkParameters(parameters, step);
  return { name, content, parameters, step };
}

export const RUN_SHELL_SCRIPT = parseDocument(
  'AWS-RunShellScript',
  JSON.stringify({
    schemaVersion: '2.2',
    parameters: { commands: { type: 'StringList' }, executionTimeout: { type: 'String', default: '3600' } },
    mainSteps: [
      {
        action: 'aws:runShellScript',
        name: 'aws:runShellScript',
        inputs: { runCommand: ['{{ commands }}'], timeoutSeconds: '{{ executionTimeout }}' },
      },
    ],
  }),
);

function valueOf(name: string, parameter: Parameter, given: readonly string[] | undefined): string {
  const invalid = (why: string) => new AwsError('InvalidParameters', `Parameter "${name}" ${why}.`);
  const values = given ?? (parameter.default === undefined ? undefined : [parameter.default].flat());
  if (!values) throw invalid('requires a value');
  if (parameter.type !== 'StringList' && values.length !== 1) throw invalid('takes one value');
  const { allowedPattern, allowedValues, minChars = 0, maxChars = Infinity } = parameter;
  for (const value of values) {
    if (value.length < minChars || value.length > maxChars) throw invalid('has a value of the wrong length');
    if (allowedPattern && !new RegExp(allowedPattern).test(value)) throw invalid(`does not match ${allowedPattern}`);
    if (allowedValues && !allowedValues.includes(value)) throw invalid('has a value that is not allowed');
  }
  return values.join('\n');
}

/** Checks the values. `fill` pastes them into a text as SSM does: with no quoting. */
export function filler(
  declared: Parameters,
  values: Values,
): { parameters: Record<string, string>; fill: (text: string) => string } {
  const unknown = Object.keys(values).find((name) => !Object.hasOwn(declared, name));
  if (unknown) throw new AwsError('InvalidParameters', `The document has no parameter "${unknown}".`);
  const parameters = Object.fromEntries(
    Object.entries(declared).map(([name, parameter]) => [name, valueOf(name, parameter, values[name])]),
  );
  return { parameters, fill: (text: string) => text.replace(REFERENCE, (_, name: string) => parameters[name] ?? '') };
}

export function commandFor(document: CommandDocument, values: Values): HostCommand {
  const { parameters, fill } = filler(document.parameters, values);
  const { runCommand, timeoutSeconds = '' } = document.step.inputs;
  const seconds = Number(fill(String(timeoutSeconds)));
  return {
    documentName: document.name,
    parameters,
    script: `${runCommand.map(fill).join('\n')}\n`,
    // The agent silently replaces a time-out that is out of range.
    timeoutSeconds: seconds >= 5 && seconds <= 172_800 ? seconds : DEFAULT_TIMEOUT_SECONDS,
  };
}
