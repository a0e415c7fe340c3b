import { oneLine } from '../printable.ts';

type Cell = string | number | undefined;

/** Aligned columns. One that is empty in every row is left out. */
export function table(headings: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const columns = headings
    .map((heading, index) => [heading, ...rows.map((row) => oneLine(String(row[index] ?? '')))])
    .filter((column) => column.slice(1).some(Boolean))
    .map((column) => {
      const width = column.reduce((widest, cell) => Math.max(widest, cell.length), 0);
      return column.map((cell) => (cell || '-').padEnd(width));
    });
  const line = (index: number): string =>
    columns
      .map((column) => column[index])
      .join('  ')
      .trimEnd();
  return Array.from({ length: rows.length + 1 }, (_, index) => line(index)).join('\n');
}
