import { SETTING_NAMES } from '@drover/core';
import { existsSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { CliError, EXIT } from '../errors.ts';
import type { Terminal } from '../terminal.ts';

/** Stack settings by name, as CDK's command line takes them: lists and maps in JSON. */
export type Settings = Readonly<Record<string, string>>;

export const DEFAULT_QUALIFIER = 'hnb659fds';

export const asSettings = (values: Readonly<Record<string, unknown>>): Settings =>
  Object.fromEntries(
    Object.entries(values)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  );

function contextIn(file: string): Record<string, unknown> {
  if (!existsSync(file)) return {};
  try {
    return { ...(JSON.parse(readFileSync(file, 'utf8').trim()) as { context?: Record<string, unknown> }).context };
  } catch (error) {
    const hint = 'Fix it, or deploy from another folder.';
    throw new CliError(EXIT.badInput, `${file} cannot be read: ${(error as Error).message}`, hint);
  }
}

/** The toolkit runs in Drover's own folder, and would not see the user's file. CDK's feature flags stay Drover's choice. */
function settingsInFile(terminal: Terminal): Settings {
  const context = contextIn('cdk.json');
  const all = Object.entries(
    asSettings({ bootstrapQualifier: context['@aws-cdk/core:bootstrapQualifier'], ...context }),
  );
  const foreign = all.map(([name]) => name).filter((name) => /^\w+$/.test(name) && !SETTING_NAMES.includes(name));
  if (foreign.length > 0)
    terminal.note(`Left out of cdk.json, as no setting of Drover's: ${foreign.join(', ')}.`, 'yellow');
  return Object.fromEntries(all.filter(([name]) => SETTING_NAMES.includes(name)));
}

/** What cdk.json and `--set` ask for. CDK takes any name as context, so a misspelt boundary would deploy without one. */
export function givenSettings(terminal: Terminal, set: readonly string[], unset: readonly string[]): Settings {
  const refuse = (text: string, form: string): never => {
    const hint = `Write ${form}, with one of: ${SETTING_NAMES.join(', ')}.`;
    throw new CliError(EXIT.badInput, `"${text}" is not a setting.`, hint);
  };
  const pairs = set.map((text) => {
    const [, name = '', value = ''] = /^(\w+)=(.*)$/s.exec(text) ?? [];
    return SETTING_NAMES.includes(name) ? ([name, value] as const) : refuse(text, 'NAME=VALUE');
  });
  const given = { ...settingsInFile(terminal), ...Object.fromEntries(pairs) };
  for (const name of unset) {
    if (!SETTING_NAMES.includes(name)) refuse(name, 'a name');
    if (!(name in given)) continue;
    const source = pairs.some(([other]) => other === name) ? '--set' : 'cdk.json';
    throw new CliError(EXIT.badInput, `${name} cannot be unset, as ${source} sets it.`, `Take it out of ${source}.`);
  }
  return given;
}

function meaningOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** A line for each setting. `unknown` are deployed with a value that cannot be read. */
export function changeLines(deployed: Settings, wanted: Settings, unknown: readonly string[]): string[] {
  return SETTING_NAMES.flatMap((name) => {
    const [before, after] = [unknown.includes(name) ? '(not known)' : deployed[name], wanted[name]];
    if (before === undefined) return after === undefined ? [] : [`+ ${name}: ${after}`];
    if (after === undefined) return [`- ${name}: ${before} -> the default`];
    const isSame = isDeepStrictEqual(meaningOf(before), meaningOf(after));
    return [isSame ? `  ${name}: ${after}` : `~ ${name}: ${before} -> ${after}`];
  });
}
