import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const OUTPUT = join(dirname(import.meta.dirname), 'dist');
const STAMPS = join(OUTPUT, 'stamps.json');

/** When each input and output of the last build was changed, by path. */
type Stamps = Record<string, number | undefined>;

const changedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ctimeMs;

export function isUpToDate(): boolean {
  if (!existsSync(STAMPS)) return false;
  const stamps = JSON.parse(readFileSync(STAMPS, 'utf8')) as Stamps;
  return import.meta.filename in stamps && Object.entries(stamps).every(([path, time]) => changedAt(path) === time);
}

/** Two builds may run at once, and neither may see half a file. */
function writeWhole(path: string, content: string): void {
  const temporary = join(OUTPUT, `${process.pid}.tmp`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, content);
  renameSync(temporary, path);
}

export function saveBuild(
  startedAt: number,
  inputs: readonly string[],
  outputs: readonly { path: string; text: string }[],
): void {
  for (const { path, text } of outputs) writeWhole(path, text);
  const stamps = [
    // An input that was saved during the build may have been read before that, so it gets a stamp that never matches.
    ...[import.meta.filename, ...inputs].map((path) => [
      path,
      (changedAt(path) ?? 0) < startedAt ? changedAt(path) : 0,
    ]),
    ...outputs.map(({ path }) => [path, changedAt(path)]),
  ];
  writeWhole(STAMPS, JSON.stringify(Object.fromEntries(stamps)));
}
