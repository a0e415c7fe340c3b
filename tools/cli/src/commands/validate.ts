import { counted } from '@drover/core';
import { fileName, withClusterFile } from '../cluster-file.ts';
import type { Context, Options } from '../context.ts';

export function validate(context: Context, path: string, options: Options): Promise<void> {
  const { terminal } = context;
  return withClusterFile(context, path, ({ spec }) => {
    if (options.json) return terminal.printJson(spec);
    const groups = Object.values(spec.groups);
    const nodes = groups.reduce((sum, group) => sum + group.count, 0);
    const most = groups.reduce((sum, group) => sum + (group.autoscale?.max ?? group.count), 0);
    const size = `${most > nodes ? `${nodes} to ` : ''}${counted(most, 'node')}`;
    terminal.print(`${fileName(path)} is valid: ${spec.name} has ${size} in ${counted(groups.length, 'group')}.`);
  });
}
