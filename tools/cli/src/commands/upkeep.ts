import { counted } from '@drover/core';
import type { OperationDetail, OperationView } from '@drover/core/contract';
import { createClient, type Client } from '../api/client.ts';
import type { ChangeFlags } from '../change-flags.ts';
import type { Context, Options } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';
import { follow, startOperation } from '../follow.ts';
import { commandLine } from '../shell.ts';
import { afterUpkeep } from '../upkeep-first.ts';
import { failedOperation } from '../views/outcome.ts';
import { backupsText } from '../views/backups.ts';
import { findingsText } from '../views/findings.ts';

/** Starts an operation and follows it. Returns only if it has succeeded. */
async function carryOut(
  context: Context,
  client: Client,
  name: string,
  options: Options,
  request: () => Promise<OperationView>,
): Promise<OperationDetail> {
  const started = await afterUpkeep(context, client, name, () => startOperation(context, options, name, request));
  const operation = await follow(context, client, options, started);
  if (options.json) context.terminal.printJson(operation);
  if (operation.state === 'failed') throw failedOperation(operation, options);
  return operation;
}

export async function backup(context: Context, name: string, options: Options): Promise<void> {
  const client = await createClient(context, options);
  const { id } = await carryOut(context, client, name, options, () => client.start(name, 'backups'));
  if (!options.json) context.terminal.print(id);
}

export async function scale(
  context: Context,
  name: string,
  group: string,
  count: number,
  options: Options & ChangeFlags,
): Promise<void> {
  const client = await createClient(context, options, 'Scale');
  await carryOut(context, client, name, options, () => client.scale(name, group, count, options));
  if (!options.json) context.terminal.print(`Group ${group} of ${name} has ${counted(count, 'node')}.`);
}

export async function backups(
  context: Context,
  name: string,
  options: Options & { readonly backup?: string },
): Promise<void> {
  const all = await (await createClient(context, options)).backups(name, options.backup);
  if (options.json) context.terminal.printJson({ backups: all });
  else if (all.length === 0) context.terminal.note(`${name} has no backups.`);
  else context.terminal.print(backupsText(all));
}

export async function rotate(
  context: Context,
  name: string,
  options: Options & ChangeFlags & { readonly ca?: boolean },
): Promise<void> {
  const client = await createClient(context, options);
  const what = options.ca ? 'the CA and the secrets' : 'the secrets';
  const question = `Rotate ${what} of ${name}, revoking every management token and restarting its agents in turn?`;
  if (!options.yes) await context.terminal.confirm(question);
  const query = options.ca ? { ca: 'true' } : {};
  await carryOut(context, client, name, options, () => client.start(name, 'rotate', options, query));
  if (!options.json)
    context.terminal.print(`Rotated ${what} of ${name}. \`drover credentials ${name}\` gives the new ones.`);
}

export async function patch(context: Context, name: string, options: Options & ChangeFlags): Promise<void> {
  const client = await createClient(context, options);
  if (!options.yes)
    await context.terminal.confirm(`Update the packages of ${name}, rebooting its nodes in turn where needed?`);
  const request = () => afterUpkeep(context, client, name, () => client.start(name, 'patch', options));
  await carryOut(context, client, name, options, request);
  if (!options.json) context.terminal.print(`Patched ${name}.`);
}

export async function diagnose(
  context: Context,
  name: string,
  node: string | undefined,
  options: Options,
): Promise<void> {
  const client = await createClient(context, options);
  const { findings = [] } = await carryOut(context, client, name, options, () =>
    client.start(name, 'diagnose', {}, { node }),
  );
  if (!options.json) context.terminal.print(findingsText(findings, options.verbose));
  if (findings.some(({ cause }) => cause)) throw new CliError(EXIT.failed, `${name} has a fault.`);
}

export async function pause(context: Context, name: string, paused: boolean, options: Options): Promise<void> {
  await (await createClient(context, options)).pause(name, paused);
  const resume = `To switch it on again: ${commandLine(options, 'resume', name)}`;
  context.terminal.print(paused ? `Repair of ${name} is paused. ${resume}` : `Repair of ${name} is on.`);
}
