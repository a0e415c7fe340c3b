import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { CliError, EXIT, reasonOf } from '../errors.ts';
import { oneLine } from '../printable.ts';
import { quote } from '../shell.ts';

const unsafe = (what: string): CliError =>
  new CliError(EXIT.failed, `${what} is not safe to use.`, 'Check that the endpoint is a Drover API.');

/** The output is meant for `eval`. */
function exportLine(variable: string, value: string): string {
  if (!/^[A-Z][A-Z0-9_]*$/.test(variable)) throw unsafe(`The variable name "${variable}"`);
  if (oneLine(value) !== value) throw unsafe(`The value of ${variable}`);
  return `export ${variable}=${quote(value)}`;
}

/** Made new and then renamed, so that neither a link nor the mode of an older file is inherited. */
function writePrivately(folder: string, name: string, content: string): void {
  const temporary = join(folder, `.${randomUUID()}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  try {
    writeFileSync(temporary, content, { mode: 0o600, flag: 'wx' });
    renameSync(temporary, join(folder, name));
  } finally {
    rmSync(temporary, { force: true });
  }
}

export async function credentials(
  context: Context,
  name: string,
  options: Options & { readonly dir?: string },
): Promise<void> {
  const client = await createClient(context, options);
  const { env, files } = await client.credentials(name);
  // Two control planes can each have a cluster of this name.
  const controlPlane = client.endpoint.host.replaceAll(/[^\w.-]/g, '_');
  const stateHome = context.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const folder = resolve(options.dir ?? join(stateHome, 'drover', controlPlane, name));

  const lines = Object.entries(env).map(([variable, value]) => exportLine(variable, value));
  for (const [variable, file] of Object.entries(files)) {
    if (!/^\w[\w.-]*$/.test(file.name)) throw unsafe(`The file name "${file.name}"`);
    lines.push(exportLine(variable, join(folder, file.name)));
  }
  try {
    for (const file of Object.values(files)) writePrivately(folder, file.name, file.content);
  } catch (error) {
    throw new CliError(EXIT.failed, `Could not write to ${folder}: ${reasonOf(error)}`, 'Choose a folder with --dir.');
  }
  if (lines.length === 0) context.terminal.note(`${name} runs no software that has credentials.`);
  else context.terminal.print(lines.join('\n'));
}
