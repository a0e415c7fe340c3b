/** The first runs of numbers are named, and the rest only counted. */
const MAX_RUNS = 4;

const NUMBERED = /^(.*-)(\d+)(\/.*)?$/;

function runsOf(numbers: readonly number[]): string {
  const runs: { first: number; last: number }[] = [];
  for (const number of numbers.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.last === number - 1) run.last = number;
    else runs.push({ first: number, last: number });
  }
  const named = runs.slice(0, MAX_RUNS).map(({ first, last }) => (first === last ? first : `${first}..${last}`));
  return [...named, ...(runs.length > MAX_RUNS ? ['...'] : [])].join(',');
}

/** Folds rows that differ only in a node's number into one, named like `shop-app-{1..900}/data (900)`. */
export function folded<Text extends string, Row extends Record<'name' | Text, string>>(rows: readonly Row[], text: Text): Row[] {
  // The reason of a volume names its id, and that of a renamed node its counterpart.
  const general = (row: Row): string =>
    row[text]
      .replace(/\b(i|vol)-[0-9a-f]{8,17}\b/g, '$1-*')
      .replace(new RegExp(`(?<=[a-z0-9]-)${NUMBERED.exec(row.name)?.[2] ?? '$^'}(?![\\w.-])`, 'g'), '*');
  const alike = Map.groupBy(rows, (row, index) => {
    const [, stem, , rest] = NUMBERED.exec(row.name) ?? [];
    const others = { ...row, [text]: general(row), name: undefined, fields: undefined };
    return stem ? JSON.stringify([stem, rest, others]) : index;
  });
  return [...alike.values()].flatMap((all) => {
    const [first] = all;
    // Two rows are read as easily as one that must be unfolded.
    if (!first || all.length < 3) return all;
    const [, stem, , rest = ''] = NUMBERED.exec(first.name) ?? [];
    const numbers = all.map(({ name }) => Number(NUMBERED.exec(name)?.[2]));
    const isUniform = all.every((row) => row[text] === first[text]);
    const name = `${stem}{${runsOf(numbers)}}${rest} (${all.length})`;
    return [{ ...first, [text]: isUniform ? first[text] : general(first), name }];
  });
}
