import { counted } from '@drover/core';
import type { OperationView, ReleaseFiles } from '@drover/core/contract';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createClient, type Client } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { unsafe, variablesIn } from '../credential-variables.ts';
import { CliError, EXIT, reasonOf } from '../errors.ts';
import { follow, startOperation } from '../follow.ts';
import { writeNewFiles } from '../new-files.ts';
import { commandLine, quote } from '../shell.ts';
import { afterUpkeep } from '../upkeep-first.ts';
import { failedOperation } from '../views/outcome.ts';
import { releaseText } from '../views/release.ts';

const warning = (name: string, folder: string): string =>
  `This writes the CA's key, the tokens and Terraform imports of ${name} to ${folder}. Drover then forgets the cluster and ` +
  'its backups. The nodes keep running, but nothing repairs them or renews their certificates.';

/** Runs before anything is started, so that a folder which will not do costs nothing. */
function requireEmpty(folder: string): void {
  const hint = 'Give a new or empty folder with --dir. Nothing was changed.';
  let entries: string[];
  try {
    if (!existsSync(folder)) mkdirSync(folder, { mode: 0o700 });
    entries = readdirSync(folder);
  } catch (error) {
    throw new CliError(EXIT.badInput, `Could not use ${folder}: ${reasonOf(error)}`, hint);
  }
  if (entries.length > 0) throw new CliError(EXIT.badInput, `${folder} is not empty.`, hint);
}

function filesOf(folder: string, { files, credentials, notes }: ReleaseFiles): Record<string, string> {
  const exports = Object.entries(variablesIn(folder, credentials)).map(
    ([key, value]) => `export ${key}=${quote(value)}\n`,
  );
  const kubeconfigs = Object.entries(credentials.kubeconfigs ?? {});
  const all = {
    ...files,
    ...Object.fromEntries(Object.values(credentials.files).map(({ name, content }) => [name, content])),
    ...Object.fromEntries(kubeconfigs.map(([name, content]) => [`kubeconfigs/${name}`, content])),
    'credentials.sh': exports.join(''),
    'README.txt': `${releaseText(notes)}\n`,
  };
  const stray = Object.keys(all).find((name) => !/^(\w+\/)?\w[\w.-]*$/.test(name));
  if (stray !== undefined) throw unsafe(`The file name "${stray}"`);
  return all;
}

/** Undefined if the release has failed, or has been confirmed before. */
async function awaitFiles({ clock }: Context, client: Client, { cluster, id }: OperationView) {
  for (;;) {
    const view = await client.releaseFiles(cluster, id);
    if (view.stage !== 'listing') return view.stage === 'ready' ? view : undefined;
    await clock.sleep(1000);
  }
}

export async function release(
  context: Context,
  name: string,
  options: Options & { readonly dir?: string },
): Promise<void> {
  const { terminal } = context;
  const folder = resolve(options.dir ?? `${name}-released`);
  const client = await createClient(context, options, 'Release');
  // The files of such a cluster are written already, and may be the only copy of its secrets.
  if ((await client.cluster(name)).state !== 'releasing') {
    if (!options.yes) {
      terminal.note(warning(name, folder), 'yellow');
      await terminal.confirm('This cannot be undone.', name);
    }
    requireEmpty(folder);
  }
  const start = () => startOperation(context, options, name, () => client.release(name));
  const started = await afterUpkeep(context, client, name, start);
  const given = await awaitFiles(context, client, started);
  if (given) {
    const files = filesOf(folder, given);
    try {
      writeNewFiles(folder, files);
    } catch (error) {
      const hint = `Drover keeps ${name}. Run the command again with another --dir, or: ${commandLine(options, 'cancel', name)}`;
      throw new CliError(EXIT.failed, `Could not write to ${folder}: ${reasonOf(error)}`, hint);
    }
    terminal.note(
      `Wrote ${counted(Object.keys(files).length, 'file')} to ${folder}. Keep them: they will be the only copy.`,
    );
    await client.release(name, given.receipt);
  }

  const operation = await follow(context, client, options, started);
  if (options.json) terminal.printJson({ ...operation, ...(given && { folder, ...given.notes }) });
  if (operation.state === 'failed') throw failedOperation(operation, options);
  if (options.json) return;
  if (!given) return terminal.print(`${name} is released. Its files are where the earlier run wrote them.`);
  const next = `To import its ${counted(given.resources, 'resource')}: cd ${quote(join(folder, 'terraform'))} && terraform init && terraform plan`;
  terminal.print([`${name} is released, and keeps running.`, releaseText(given.notes), next].join('\n\n'));
}
