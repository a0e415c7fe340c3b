import { runInNewContext } from 'node:vm';
import type { Constraint } from '../fit.ts';

/** An attribute that only a running client could tell. */
export const UNKNOWN = Symbol('unknown');

/** Gives the value of a target such as `node.class` on a new client, or undefined if it will have none. */
export type Attributes = (name: string) => string | undefined | typeof UNKNOWN;

/** Whoever may submit a job chooses the pattern, so it gets little time. */
function matches(text: string, pattern: string): boolean | undefined {
  try {
    return runInNewContext('new RegExp(pattern).test(text)', { text, pattern }, { timeout: 100 }) === true;
  } catch {
    return undefined;
  }
}

const itemsOf = (list: string): string[] => list.split(',').map((item) => item.trim());
const hasAll = (left: string, right: string): boolean => itemsOf(right).every((item) => itemsOf(left).includes(item));

/** Nomad compares two numbers as numbers, and all else as text. */
function order(left: string, right: string): number {
  const difference = Number(left || NaN) - Number(right || NaN);
  return Number.isNaN(difference) ? Number(left > right) - Number(left < right) : difference;
}

const OPERATORS = new Map<string, (left: string, right: string) => boolean | undefined>([
  ['=', (left, right) => left === right],
  ['<', (left, right) => order(left, right) < 0],
  ['<=', (left, right) => order(left, right) <= 0],
  ['>', (left, right) => order(left, right) > 0],
  ['>=', (left, right) => order(left, right) >= 0],
  ['regexp', matches],
  ['set_contains', hasAll],
  ['set_contains_all', hasAll],
  ['set_contains_any', (left, right) => itemsOf(right).some((item) => itemsOf(left).includes(item))],
]);

/** Nomad itself adds constraints on these to most jobs, and every client that Drover sets up for them meets them. */
const IMPLIED = /^\$\{attr\.(consul|vault|nomad|plugins)\./;

/** Tests a constraint on a client that does not exist yet. Undefined if only trying would tell. */
export function holdsFor(attributes: Attributes, { LTarget, RTarget, Operand }: Constraint): boolean | undefined {
  const operator = (Operand ?? '=').replace(/^(==|is)$/, '=').replace(/^not$/, '!=');
  if (operator === 'distinct_hosts') return true;
  if (LTarget?.includes('unique.') && operator === '=') return false;
  const [left, right] = [LTarget ?? '', RTarget ?? ''].map((target) =>
    /^\$\{.*\}$/.test(target) ? attributes(target.slice(2, -1)) : target,
  );
  if (IMPLIED.test(LTarget ?? '') && (left === UNKNOWN || (left && /^(semver|version)$/.test(operator)))) return true;
  if (left === UNKNOWN || right === UNKNOWN) return undefined;
  if (operator === 'is_set' || operator === 'is_not_set') return (left !== undefined) === (operator === 'is_set');
  if (operator === '!=') return left !== right;
  return left !== undefined && right !== undefined && OPERATORS.get(operator)?.(left, right);
}
