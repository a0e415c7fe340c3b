import { required } from '@drover/core';
import { withoutCopyTo } from '@drover/core/copies';
import { createClient } from '../api/client.ts';
import { withClusterFile } from '../cluster-file.ts';
import type { Context } from '../context.ts';
import { transfer } from '../copies/files.ts';
import { openCopy } from '../copies/open-copy.ts';
import { placeAt } from '../copies/places.ts';
import { ApiError, CliError, EXIT } from '../errors.ts';
import { planAndRun, type RestoreOptions } from './restore.ts';

/** The copy's own file is on no disk, so its problems are shown by their fields. */
function ofStoredFile(error: unknown): never {
  if (!(error instanceof ApiError) || !error.problem.problems?.length) throw error;
  const lines = error.problem.problems.map(({ path, message }) => `${path.join('.')}: ${message}`);
  const message = ["The copy's cluster file does not fit this place:", ...lines].join('\n');
  throw new CliError(EXIT.badInput, message, 'Give the file for this place with --file.', error.problem);
}

/** Opens the copy here, so that the stack gets its content and never the key. */
export async function restoreCopy(context: Context, name: string, options: RestoreOptions): Promise<void> {
  const { terminal } = context;
  const { from, key, backup, file } = options;
  if (!from || !key)
    throw new CliError(
      EXIT.badInput,
      'A restore from a copy needs --from and --key.',
      'Give both, or no --file either.',
    );
  const client = await createClient(context, options, 'Operate');
  const { index, files, unfinished } = await openCopy(await placeAt(from, client.aws), { from, key, backup });
  const { source, backup: found } = index;
  for (const id of unfinished) terminal.note(`The newer copy ${id} is unfinished, and is passed over.`);
  terminal.note(`The copy of ${found.takenAt}, from the stack ${source.stack} in ${source.region}, is undamaged.`);

  function restoreWith(spec: object): Promise<void> {
    const body = { ...index, file: spec };
    return planAndRun(context, name, options, {
      ...{ work: 'restore', query: { copy: 'true' }, body, question: `Restore ${name} from this copy?`, answer: name },
      async prepare() {
        const { uploads } = await client.importCopy(name, body);
        for (const upload of uploads) await transfer(upload, required(files.get(upload.name), upload.name));
      },
    });
  }
  if (file !== undefined) return withClusterFile(context, file, ({ spec }) => restoreWith(spec));
  const stored: { backups?: { copyTo?: object } } = index.file;
  if (stored.backups?.copyTo) terminal.note('backups.copyTo is left out. Apply a file with one that fits this place.');
  return restoreWith(withoutCopyTo(stored)).catch(ofStoredFile);
}
