import { LIMITS } from '../limits.ts';
import { childOf } from '../paths.ts';
import { integer, section } from './scalars.ts';
import { period } from './upkeep.ts';

export const autoscale = section({
  min: integer(0, LIMITS.nodes).describe('The fewest nodes, with which the group starts. 0 is allowed.'),
  max: integer(1, LIMITS.nodes).describe('The most nodes.'),
  idleFor: period(/^([1-9]\d{0,4}[mhd]|never)$/, '10m or 2h, or never')
    .default('10m')
    .describe("How long a Nomad client's work must have fitted elsewhere before it is removed; or `never`."),
});

const RIVALS: Readonly<Record<string, string>> = { count: 'autoscale', autoscale: 'count' };

/** Whether a group has a field that takes the place of this one, so that it does not inherit this one. */
export function isDisplaced(key: string, group: unknown): boolean {
  const has = (field = ''): boolean => (childOf(group, field) ?? null) !== null;
  return Object.hasOwn(RIVALS, key) && has(RIVALS[key]) && !has(key);
}
