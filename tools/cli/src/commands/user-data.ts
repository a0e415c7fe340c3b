import { nodeUserData } from '@drover/core/user-data';
import { isUtf8 } from 'node:buffer';
import { fileName, withClusterFile } from '../cluster-file.ts';
import type { Context } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';

export function userData(
  context: Context,
  path: string,
  { group, standalone }: { readonly group: string; readonly standalone?: boolean },
): Promise<void> {
  const { terminal } = context;
  return withClusterFile(context, path, ({ spec }) => {
    if (!Object.hasOwn(spec.groups, group)) {
      const hint = `Its groups are: ${Object.keys(spec.groups).join(', ')}.`;
      throw new CliError(EXIT.badInput, `${fileName(path)} has no group "${group}".`, hint);
    }
    const bytes = nodeUserData(spec, group, { standalone });
    if (!bytes) return terminal.note(`The group ${group} gets no user-data.`);
    if (!terminal.printsToScreen) return terminal.printBytes(bytes);
    if (isUtf8(bytes)) return terminal.print(bytes.toString());
    throw new CliError(EXIT.badInput, 'This user-data is compressed.', 'Redirect it to a file, or pipe it to gunzip.');
  });
}
