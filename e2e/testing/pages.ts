import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, run, type RunOptions } from './run.ts';

const BLOCK =
  /(?:(?<verb>as|to) `(?<file>[^`]+)`:\n\n)?^```(?<language>\w+)\n(?<text>[^]*?)^```\n(?:\n```text\n(?<shown>[^]*?)^```)?/gm;
const NEXT_STEP = '@@ next step @@\n';

/** Addresses, ids and times differ from run to run, and the widths of columns with them. */
const VARYING = /\b(?:\d+(?:\.\d+){3}(?::\d+)?|(?:i|vol|snap)-[\da-f]{17}|\d{17}-[\da-f]{8}|(?:\d+m)?\d+s)\b/g;
const steady = (line: string) => line.replace(VARYING, '*').replace(/ +/g, ' ').trim();

/** The first line shown that the output lacks at its place. A page may leave lines out. */
function firstMissing(shown: string, output: string) {
  const lines = output.split('\n').map(steady);
  return (shown.match(/.+/g) ?? []).find((line) => {
    const at = lines.indexOf(steady(line));
    lines.splice(0, at + 1);
    return at < 0;
  });
}

const save = (file: string, text: string) => `cat >'${file}' <<'END_OF_FILE'\n${text}END_OF_FILE\n`;

/** Adds to a cluster file by having the addition extend it. */
function extend(file: string, text: string) {
  const earlier = `${randomUUID()}.yaml`;
  return `mv '${file}' ${earlier}\n${save(file, `extends: ${earlier}\n${text}`)}`;
}

/** A page's `sh` blocks, each with the `text` block after it, and what it says to save "as `NAME`:" or add "to `NAME`:". */
function stepsOf(page: string) {
  return [...readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(BLOCK)].flatMap(({ groups }) => {
    const { verb, file, language, text, shown = '' } = groups!;
    if (language === 'sh') return [{ script: text!, shown }];
    return file ? [{ script: verb === 'as' ? save(file, text!) : extend(file, text!), shown }] : [];
  });
}

/**
 * Does what a page of the manual says, from top to bottom in one shell. Every command must succeed and print what the
 * page shows. Returns all that was printed.
 */
export async function follow(page: string, options: RunOptions, prelude = '') {
  const steps = stepsOf(page);
  const script = `exec 2>&1\n${prelude}\n${steps.map((step) => `printf '${NEXT_STEP}'\n${step.script}`).join('')}`;
  const { status, stdout } = await run(['bash', '-eo', 'pipefail', '-c', script], options);
  expect(status, stdout).toBe(0);
  const outputs = stdout.split(NEXT_STEP).slice(1);
  expect(outputs.length, `${page} has steps`).toBeGreaterThan(0);
  const missing = steps.flatMap(({ shown }, index) => firstMissing(shown, outputs[index]!) ?? []);
  expect(missing, stdout).toEqual([]);
  return outputs.join('');
}
