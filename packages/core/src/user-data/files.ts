import type { CloudInit } from '../model/fields/cloud-init.ts';
import { isWithin } from '../model/fields/linux.ts';
import type { Path } from '../model/paths.ts';
import type { Machine } from './machine.ts';

export type UserFile = CloudInit['writeFiles'][number] & { readonly field: Path };

const STAGING_DIRECTORY = '/var/lib/drover/staged';

/** The files of all three fields, in one form. */
export function filesOf(config: CloudInit): UserFile[] {
  const listed = (field: 'configFiles' | 'scriptFiles', permissions: string): UserFile[] =>
    Object.entries(config[field])
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([path, body]) => ({
        ...body,
        path,
        permissions,
        encoding: 'text',
        owner: 'root:root',
        append: false,
        field: [field, path],
      }));
  return [
    ...listed('configFiles', '0644'),
    ...listed('scriptFiles', '0755'),
    ...config.writeFiles.map((file, index) => ({ ...file, field: ['writeFiles', index] })),
  ];
}

/**
 * cloud-init writes files before there are users, mounts or node.env. A file that needs one of them is `staged` instead,
 * and put in place by the boot script. The others stay early, since they may be what sets up a package source.
 */
export function placeFiles(
  config: CloudInit,
  machine: Pick<Machine, 'volumeMounts'>,
): (UserFile & { readonly staged?: string })[] {
  const fstab = config.mounts
    .map(([, target = '']) => target.replace(/\/+$/, ''))
    .filter((path) => path.startsWith('/'));
  // An early file under /home would leave the home directory of a user who is yet to be made owned by root.
  const notReady = ['/home', ...machine.volumeMounts, ...fstab];
  const files = filesOf(config);
  const late = new Set(
    files
      .filter(
        (file) =>
          file.nodeEnv || !/^root(:root)?$/.test(file.owner) || notReady.some((top) => isWithin(file.path, top)),
      )
      .map((file) => file.path),
  );
  return files.map((file, index) =>
    late.has(file.path) ? { ...file, staged: `${STAGING_DIRECTORY}/${index + 1}` } : file,
  );
}
