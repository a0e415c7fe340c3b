import { InvalidSpecError, required, type Problem } from '../errors.ts';
import { isMap } from '../model/fields/scalars.ts';
import { LIMITS } from '../model/limits.ts';
import { fieldName, startsWith } from '../model/paths.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { boundsProblem } from './bounds.ts';
import { writtenAt } from './defaults.ts';
import { parseSpec } from './parse.ts';
import { checkCloudConfigParts } from './reader/cloud-config-parts.ts';
import { readChain, type WrittenFile } from './reader/extends.ts';
import { fillIncludes } from './reader/includes.ts';
import { originOf, overlay } from './reader/overlay.ts';
import { textReader, type ReadBytes } from './reader/text-files.ts';

export interface LocatedProblem extends Problem {
  readonly file: string;
  readonly line?: number;
  /** The path as text. Empty for a problem of the whole file. */
  readonly field: string;
}

export interface ClusterFile {
  readonly spec: ClusterSpec;
  /** As it was written, with its includes filled in and merged over what it extends. */
  readonly document: unknown;
  /** Finds the lines of problems that the API has reported. */
  locate(problems: readonly Problem[]): LocatedProblem[];
}

export function formatProblem({ file, line, field, message, hint }: LocatedProblem): string {
  const place = line === undefined ? file : `${file}:${line}`;
  return `${place}: ${field ? `${field}: ` : ''}${message}\n  ${hint}`;
}

export class ClusterFileError extends Error {
  override readonly name = 'ClusterFileError';
  readonly problems: readonly LocatedProblem[];

  constructor(problems: readonly LocatedProblem[]) {
    super(problems.map(formatProblem).join('\n'));
    this.problems = problems;
  }
}

/** A top-level key that starts with `x-` is a place for anchors, and means nothing itself. */
const fieldsIn = ({ value }: WrittenFile): unknown =>
  isMap(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith('x-') && key !== 'extends'))
    : value;

const within = ({ file, lineOf }: WrittenFile, problem: Problem): LocatedProblem => ({
  ...problem,
  file,
  line: lineOf(problem.path),
  field: fieldName(problem.path),
});

function attempt<T>(action: () => T): { value?: T; problems: readonly Problem[] } {
  try {
    return { value: action(), problems: [] };
  } catch (error) {
    if (error instanceof InvalidSpecError) return { problems: error.problems };
    throw error;
  }
}

/** Fills in each file's includes, unless the files are too large together. */
function includeAll(files: readonly WrittenFile[], readText: (path: string) => string) {
  const total = { size: 0 };
  const fields: unknown[] = [];
  return files.map((one) => {
    const written = fieldsIn(one);
    if (isMap(written)) fields.push(Object.values(written));
    const outOfBounds = boundsProblem(written) ?? boundsProblem(fields.flat());
    const { value, problems } = outOfBounds
      ? { problems: [outOfBounds] }
      : attempt(() => fillIncludes(written, one.file, readText, total));
    if (!value) throw new ClusterFileError(problems.map((problem) => within(one, problem)));
    const faults = one.faults.map((fault): LocatedProblem => ({ ...fault, file: one.file, path: [], field: '' }));
    const unread = value.problems.map((problem) => within(one, problem));
    return { ...value, problems: [faults, unread].flatMap((found) => found.slice(0, LIMITS.reportedProblems)) };
  });
}

/**
 * Reads and checks a cluster file, with what it extends and includes. Throws a ClusterFileError with all problems, in
 * the order of files and lines.
 */
export function readClusterFile(file: string, read: ReadBytes): ClusterFile {
  const readText = textReader(read);
  const files = readChain(file, readText);
  if (!Array.isArray(files)) throw new ClusterFileError([{ ...files, field: fieldName(files.path) }]);
  const included = includeAll(files, readText);
  const documents = included.map((one) => one.document);
  const document = overlay(documents);
  const locate = (problems: readonly Problem[]): LocatedProblem[] =>
    problems.map((problem) => {
      const path = writtenAt(document, problem.path);
      return within(required(files[originOf(documents, path)], 'The file'), { ...problem, path });
    });

  const { value: spec, problems: invalid } = attempt(() => parseSpec(document));
  const missing = included.flatMap((one) => one.missing);
  const ownFault = ({ path }: Problem): boolean => !missing.some((field) => startsWith(path, field));
  const all = [
    ...included.flatMap((one) => one.problems),
    ...locate([...invalid.filter(ownFault), ...checkCloudConfigParts(document)]),
  ];
  if (spec && all.length === 0) return { spec, document, locate };
  const order = (problem: LocatedProblem): number => files.findIndex((one) => one.file === problem.file);
  const last = Number.MAX_SAFE_INTEGER;
  throw new ClusterFileError(all.sort((a, b) => order(a) - order(b) || (a.line ?? last) - (b.line ?? last)));
}
