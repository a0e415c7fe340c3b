import { digest } from '../digest.ts';
import type { CloudInit } from '../model/fields/cloud-init.ts';
import { isWithin } from '../model/fields/linux.ts';
import { mountPaths, type GroupSpec } from '../model/spec.ts';
import { unitName } from '../model/systemd.ts';
import { placeFiles, type UserFile } from './files.ts';

/** All that a group's `cloudInit` writes to one path. */
export interface SetupFile {
  readonly path: string;
  /** In order, from the last that replaces the file. */
  readonly pieces: readonly UserFile[];
  /** It only adds to what the image or a package has there. */
  readonly appends: boolean;
  /** It is written after the packages, which may make its owner. */
  readonly isLate: boolean;
  readonly restart: readonly string[];
  /** It differs whenever the file must be written again, as when another volume comes to lie under it. */
  readonly version: string;
}

/** The part of a group's `cloudInit` that can change on a live node. */
export interface Setup {
  readonly files: ReadonlyMap<string, SetupFile>;
  readonly packages: readonly string[];
  readonly packageUpdate: boolean;
  readonly services: readonly string[];
}

const NO_SETUP: Setup = { files: new Map(), packages: [], packageUpdate: false, services: [] };

function filesIn(config: CloudInit, volumeMounts: readonly string[]): SetupFile[] {
  const placed = placeFiles(config, { volumeMounts });
  return [...Map.groupBy(placed, ({ path }) => path)].map(([path, all]) => {
    const start = all.findLastIndex(({ append }) => !append);
    const pieces = all.slice(Math.max(start, 0));
    const written = pieces.map((one) => [one.content, one.encoding, one.nodeEnv, one.permissions, one.owner]);
    return {
      path,
      pieces,
      appends: start < 0,
      isLate: all.some(({ staged }) => staged),
      restart: all.flatMap(({ restart = [] }) => restart.map(unitName)),
      version: digest(start < 0, written, volumeMounts.filter((top) => isWithin(path, top)).sort()),
    };
  });
}

/** Thousands of nodes share a few groups. */
const setups = new WeakMap<GroupSpec, Setup>();

export function setupOf(group: GroupSpec | undefined): Setup {
  if (!group || group.cloudInit === 'none') return NO_SETUP;
  const { cloudInit, volumes } = group;
  const setup = setups.get(group) ?? {
    files: new Map(filesIn(cloudInit, Object.values(volumes).flatMap(mountPaths)).map((file) => [file.path, file])),
    packages: cloudInit.packages,
    packageUpdate: cloudInit.packageUpdate,
    services: cloudInit.services.map(unitName),
  };
  setups.set(group, setup);
  return setup;
}
