import { resolve } from 'node:path';
import { isMap } from '../../model/fields/scalars.ts';
import { validate } from '../../model/fields/validate.ts';
import { childOf } from '../../model/paths.ts';
import { UnreadableError, type Fault } from './fault.ts';
import { besideFile, relativePath } from './includes.ts';
import { readYaml, type YamlFile } from './yaml.ts';

const MAX_FILES = 16;

export interface WrittenFile extends YamlFile {
  readonly file: string;
}

/** What stops the reading, in the file that has it. */
export interface FileFault extends Fault {
  readonly file: string;
  readonly path: readonly string[];
}

/** Reads a cluster file, the one that it extends, and so on. The file itself comes first. */
export function readChain(first: string, readText: (path: string) => string): WrittenFile[] | FileFault {
  const files: WrittenFile[] = [];
  const counts = { separators: 0, mergedKeys: 0 };
  const atExtends = ({ file, lineOf }: WrittenFile, message: string, hint: string): FileFault => ({
    file,
    line: lineOf(['extends']),
    path: ['extends'],
    message,
    hint,
  });

  for (let file = first; ;) {
    const child = files.at(-1);
    let text: string | undefined;
    let own: WrittenFile;
    try {
      text = readText(file);
      own = { ...readYaml(text, counts), file };
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      const { line, message, hint } = error.fault;
      if (!child || text !== undefined || line !== undefined) return { ...error.fault, file, path: [] };
      return atExtends(
        child,
        `${file} ${message}`,
        file.includes('\\') ? 'Write the path with / between its parts.' : hint,
      );
    }
    if (child && !isMap(own.value))
      return atExtends(child, `${file} is not a map of fields`, 'Name a cluster file, or a part of one.');
    files.push(own);

    const given = childOf(own.value, 'extends') ?? undefined;
    if (given === undefined) return files;
    const { value: path, problems } = validate(relativePath, given);
    if (path === undefined) return atExtends(own, problems[0]?.message ?? '', 'Give one path, relative to this file.');
    const next = besideFile(file, path);
    const start = files.findIndex((one) => resolve(one.file) === resolve(next));
    if (start >= 0) {
      const cycle = [...files.slice(start).map((one) => one.file), next].join(' extends ');
      return atExtends(own, `makes a cycle: ${cycle}`, 'Move what the files share to one that extends neither.');
    }
    if (files.length === MAX_FILES)
      return atExtends(own, `makes a chain of more than ${MAX_FILES} files`, 'Merge some of them.');
    file = next;
  }
}
