import type { Credentials } from '@drover/core/software';
import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Client } from './api/client.ts';
import type { Context } from './context.ts';
import { CliError, EXIT, reasonOf } from './errors.ts';
import { oneLine } from './printable.ts';

export const unsafe = (what: string): CliError =>
  new CliError(EXIT.failed, `${what} is not safe to use.`, 'Check that the endpoint is a Drover API.');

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

/** Gives variables that are safe to hand to a shell, for credentials whose files are in `folder`. */
export function variablesIn(folder: string, { env, files }: Credentials): Record<string, string> {
  const variables = { ...env };
  for (const [variable, file] of Object.entries(files)) {
    if (!/^\w[\w.-]*$/.test(file.name)) throw unsafe(`The file name "${file.name}"`);
    variables[variable] = join(folder, file.name);
  }
  for (const [variable, value] of Object.entries(variables)) {
    if (!/^[A-Z][A-Z0-9_]*$/.test(variable)) throw unsafe(`The variable name "${variable}"`);
    if (oneLine(value) !== value) throw unsafe(`The value of ${variable}`);
  }
  return variables;
}

/** Writes the files among a cluster's credentials, and returns their variables. */
export function credentialVariables(
  context: Context,
  client: Client,
  cluster: string,
  credentials: Credentials,
  chosenFolder?: string,
): Record<string, string> {
  // Two control planes can each have a cluster of this name.
  const controlPlane = client.endpoint.host.replaceAll(/[^\w.-]/g, '_');
  const stateHome = context.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const folder = resolve(chosenFolder ?? join(stateHome, 'drover', controlPlane, cluster));
  const variables = variablesIn(folder, credentials);
  try {
    for (const file of Object.values(credentials.files)) writePrivately(folder, file.name, file.content);
  } catch (error) {
    const hint = 'Choose a folder with XDG_STATE_HOME, or with "credentials --dir".';
    throw new CliError(EXIT.failed, `Could not write to ${folder}: ${reasonOf(error)}`, hint);
  }
  return variables;
}
