import { copiedFileName, INDEX_FILE, RECIPIENT_HINT, recipientIn } from '@drover/core/copies';
import { certificatesIn } from '@drover/core/model';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { readGiven, sha256Of, transfer } from '../copies/files.ts';
import { CliError, EXIT, reasonOf } from '../errors.ts';

export interface ExportFlags {
  readonly export?: string;
  readonly recipient?: string;
  readonly backup?: string;
}

/** A file appears whole or not at all, so an export that breaks off cannot damage an earlier one. */
function write(folder: string, name: string, content: Uint8Array): void {
  const path = join(folder, name);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.part`, content, { mode: 0o600, flush: true });
    renameSync(`${path}.part`, path);
  } catch (error) {
    throw new CliError(
      EXIT.badInput,
      `${path} could not be written: ${reasonOf(error)}`,
      'Give --export another folder.',
    );
  }
}

export async function exportBackup(context: Context, name: string, options: Options & ExportFlags): Promise<void> {
  const { terminal } = context;
  if (!options.export || !options.recipient)
    throw new CliError(EXIT.badInput, '--export and --recipient go together.', 'Give a folder and a certificate.');
  // The file may hold the private key as well, which must not be sent.
  const [certificate = ''] = certificatesIn(readGiven('--recipient', options.recipient));
  if (!recipientIn(certificate))
    throw new CliError(EXIT.badInput, `No copy can be sealed to ${options.recipient}.`, RECIPIENT_HINT);

  const client = await createClient(context, options);
  const { id, takenAt, index, files, notes } = await client.exportBackup(name, certificate, options.backup);
  const folder = join(options.export, id);
  for (const file of files) {
    const content = await transfer(file);
    if (sha256Of(content) !== file.sha256) {
      const message = `The backup ${id} is damaged: its file "${file.name}" has changed.`;
      throw new CliError(EXIT.failed, message, 'Choose another with --backup.', { code: 'BACKUP_DAMAGED' });
    }
    write(folder, copiedFileName(file.name), content);
  }
  write(folder, INDEX_FILE, Buffer.from(index, 'base64'));
  if (options.json) return terminal.printJson({ id, takenAt, folder, notes });
  terminal.note([`Exported the backup of ${takenAt}, with the cluster's file and secrets.`, ...notes].join('\n'));
  terminal.print(folder);
}
