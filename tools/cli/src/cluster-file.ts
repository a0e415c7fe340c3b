import { InvalidSpecError } from '@drover/core';
import {
  ClusterFileError,
  formatProblem,
  readClusterFile,
  readUpTo,
  type ClusterFile,
  type LocatedProblem,
} from '@drover/core/cluster-file';
import { LIMITS } from '@drover/core/model';
import type { Context } from './context.ts';
import { ApiError, CliError, EXIT } from './errors.ts';
import { hclProblems } from './hcl.ts';

const STDIN = '<stdin>';

/** How messages call the file that an argument names. */
export const fileName = (path: string): string => (path === '-' ? STDIN : path);

const invalid = (path: string, problems: readonly LocatedProblem[], code = 'INVALID_SPEC'): CliError =>
  new CliError(EXIT.badInput, problems.map(formatProblem).join('\n'), undefined, {
    code,
    title: `${fileName(path)} cannot be used as it is.`,
    hint: 'Each problem has its own hint.',
    problems,
  });

/** Reads the file and runs `work`. Problems with it, whether found here or by the API, are shown at their lines. */
export async function withClusterFile<T>(
  { terminal }: Context,
  path: string,
  work: (file: ClusterFile) => Promise<T> | T,
): Promise<T> {
  const piped = path === '-' ? await terminal.read(LIMITS.fileBytes) : undefined;
  let file: ClusterFile;
  try {
    file = readClusterFile(fileName(path), (one, maxBytes) =>
      piped && one === STDIN ? piped : readUpTo(one, maxBytes),
    );
  } catch (error) {
    throw error instanceof ClusterFileError ? invalid(path, error.problems) : error;
  }

  try {
    const problems = await hclProblems(file.spec);
    if (problems.length > 0) throw new InvalidSpecError(problems);
    return await work(file);
  } catch (error) {
    const problems =
      error instanceof InvalidSpecError ? error.problems : error instanceof ApiError ? error.problem.problems : [];
    if (!problems?.length) throw error;
    throw invalid(path, file.locate([...problems]), error instanceof ApiError ? error.problem.code : undefined);
  }
}
