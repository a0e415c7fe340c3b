import { InvalidSpecError, type Problem } from '../errors.ts';
import { isMap } from '../model/fields/scalars.ts';
import { MISSING, validate } from '../model/fields/validate.ts';
import { LIMITS, withCommas } from '../model/limits.ts';
import { childOf, startsWith, type Path } from '../model/paths.ts';
import { atBound, type ClusterSpec } from '../model/spec.ts';
import { SOFTWARE } from '../software/registry.ts';
import { boundsProblem } from './bounds.ts';
import { checkAccessRoles } from './checks/access.ts';
import { checkAutoscale } from './checks/autoscale.ts';
import { checkExpose } from './checks/expose.ts';
import { checkGroups } from './checks/groups.ts';
import { checkMetrics } from './checks/metrics.ts';
import { checkNetwork } from './checks/network.ts';
import { checkRenames } from './checks/renames.ts';
import { checkServers } from './checks/servers.ts';
import { checkUserData } from './checks/user-data.ts';
import { checkVolumes } from './checks/volumes.ts';
import { withDefaults, writtenAt } from './defaults.ts';
import { filled } from './fill.ts';
import { withoutOldDefaults } from './migrate.ts';
import { salvage } from './salvage.ts';
import { fileSchema, groupSchema } from './schema.ts';

/** Names, addresses and volumes must suffice for the most nodes that a group can have. */
const checkMachines = (spec: ClusterSpec, document: unknown): Problem[] => [
  ...checkAutoscale(spec, document),
  ...[checkGroups, checkNetwork, checkExpose, checkRenames, checkVolumes, checkUserData].flatMap((check) =>
    check(atBound(spec, 'max')),
  ),
];

const checkRoles = (spec: ClusterSpec): Problem[] => [
  ...checkServers(spec),
  ...checkMetrics(spec),
  ...checkAccessRoles(spec),
  ...SOFTWARE.flatMap((software) => software.settings.check(spec)),
];

/** The checks across fields for a malformed document, less what only follows from its malformed fields. */
function checkRemainder(document: Record<string, unknown>, malformed: readonly Problem[]): Problem[] {
  const remainder = malformed.length <= LIMITS.reportedProblems ? salvage(document, malformed) : undefined;
  if (!remainder) return [];
  const { spec, dropped } = remainder;
  const hidesRoles = ([top, group = '', field = 'roles']: Path): boolean =>
    top === 'groups' &&
    (field === 'roles' || field === 'count') &&
    ['groups', group, 'roles'].reduce(childOf, document) !== undefined;
  const follows = ({ path }: Problem): boolean =>
    dropped.some((at) => startsWith(path, at) || (path.join() === 'groups' && at.length === 2 && at[0] === 'groups'));
  const problems = [...checkMachines(spec, document), ...(dropped.some(hidesRoles) ? [] : checkRoles(spec))];
  return problems.filter((problem) => !follows(problem));
}

/** A default that every group overrides is still checked, though it need not be complete. */
const checkDefaults = (defaults: unknown): Problem[] =>
  validate(groupSchema, defaults ?? {})
    .problems.filter(({ message }) => message !== MISSING)
    .map((problem) => ({ ...problem, path: ['defaults', ...problem.path] }));

function refusal(input: unknown, problems: readonly Problem[]): InvalidSpecError {
  const placed = problems.map((problem) => ({ ...problem, path: writtenAt(input, problem.path) }));
  const distinct = [...new Map(placed.map((problem) => [JSON.stringify(problem), problem])).values()];
  const more = distinct.splice(LIMITS.reportedProblems).length;
  if (more > 0) distinct.push({ path: [], message: `has ${withCommas(more)} more problems`, hint: 'Fix these first.' });
  return new InvalidSpecError(distinct);
}

function assertWithinBounds(document: unknown): void {
  const problem = boundsProblem(document);
  if (problem) throw new InvalidSpecError([problem]);
}

/** Checks a cluster file's document and fills in its defaults. Throws an InvalidSpecError with all of its problems. */
export function parseSpec(input: unknown): ClusterSpec {
  if (!isMap(input)) {
    const hint = 'A cluster file is a map with at least `name` and `groups`.';
    throw new InvalidSpecError([{ path: [], message: input ? 'is not a map of fields' : 'is empty', hint }]);
  }
  const groups = isMap(input.groups) ? Object.keys(input.groups).length : 0;
  if (groups > LIMITS.groups) {
    const message = `has ${withCommas(groups)} groups, and the limit is ${LIMITS.groups}`;
    throw new InvalidSpecError([{ path: ['groups'], message, hint: 'Split the cluster into several.' }]);
  }
  assertWithinBounds(input);
  // Before the merge, which would itself be slow on defaults that are too large for so many groups.
  assertWithinBounds({ ...input, defaults: Array<unknown>(groups).fill(input.defaults) });
  const document = withDefaults(input);

  const inDefaults = checkDefaults(input.defaults);
  const { value, problems: malformed } = validate(fileSchema, document);
  if (!value) throw refusal(input, [...inDefaults, ...malformed, ...checkRemainder(document, malformed)]);

  const spec = filled(value);
  assertWithinBounds(spec);
  const problems = [...inDefaults, ...checkMachines(spec, document), ...checkRoles(spec)];
  if (problems.length > 0) throw refusal(input, problems);
  return spec;
}

/** Fills in the fields that were added since. It was checked when it came, and a later check must not lock its cluster. */
export function openStoredSpec(stored: unknown): ClusterSpec {
  const { value, problems } = validate(fileSchema, withoutOldDefaults(stored));
  if (!value) throw new InvalidSpecError(problems);
  return filled(value);
}
