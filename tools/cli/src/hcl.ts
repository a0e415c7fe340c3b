import { hclTextsIn, SOFTWARE } from '@drover/core/software';
import type { InvalidSpecError } from '@drover/core';
import type { ClusterSpec } from '@drover/core/model';

type Problem = InvalidSpecError['problems'][number];

/** The parser's errors read `parse config: [NAME:LINE,COLUMN-END: SUMMARY; DETAIL NAME:...]`. */
const FIRST_ERROR = /^parse config: \[job:(\d+),[\d,-]+: ([^;]+); (.*?)(?: job:\d+,[\d,-]+: .*)?\]$/s;

/**
 * Policies are in HCL 1, which allows much that this parser of HCL 2 does not, such as two blocks on a line. These are
 * errors in both.
 */
const IN_BOTH_VERSIONS = /^(Unclosed |Unterminated |Invalid (character|multi-line string)$|Missing item separator$)/;

const policiesIn = ({ access }: ClusterSpec): ReturnType<typeof hclTextsIn> =>
  Object.entries(access?.roles ?? {}).flatMap(([role, fields]) =>
    SOFTWARE.flatMap(({ name, access: { roles } }) => {
      const text = roles?.policyOf(fields);
      return !text || text.trimStart().startsWith('{') ? [] : [{ path: ['access', 'roles', role, name], text }];
    }),
  );

/** The syntax errors in a file's jobs and policies, as HashiCorp's own parser finds them. Only a file that has HCL loads it. */
export async function hclProblems(spec: ClusterSpec): Promise<Problem[]> {
  const jobs = hclTextsIn(spec);
  const texts = [...jobs, ...policiesIn(spec)];
  if (texts.length === 0) return [];
  // Optimizing 7 MB of WebAssembly would take as long again as all the rest.
  (await import('node:v8')).setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
  const { parse } = await import('@cdktf/hcl2json');
  const problems: Problem[] = [];
  for (const one of texts) {
    const { path, source, text } = one;
    // Any other error is about turning valid HCL into JSON.
    const error = await parse('job', text).then(
      () => '',
      (thrown: Error) => thrown.message,
    );
    const [, line, summary = '', hint = ''] = FIRST_ERROR.exec(error) ?? [];
    if (!line || !(jobs.includes(one) || IN_BOTH_VERSIONS.test(summary))) continue;
    const place = source ? `${source}:${line}` : `its own line ${line}`;
    problems.push({
      path,
      message: `is not valid HCL (${place}): ${summary}`,
      hint: hint.replace(/job:(\d+),[\d,-]+/g, 'line $1'),
    });
  }
  return problems;
}
