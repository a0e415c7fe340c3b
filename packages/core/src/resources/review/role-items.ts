import { canonicalJson, same } from '../../digest.ts';
import type { Cluster, PolicyStatement } from '../../model/cluster.ts';
import { softwareOn } from '../../software/registry.ts';
import { assumeRights, workloadRolesOf } from '../iam/workload-roles.ts';
import type { Item } from './item.ts';

interface Role {
  readonly holder: string;
  readonly managed: readonly string[];
  readonly statements: readonly PolicyStatement[];
}

function rolesOf(cluster: Cluster): Map<string, Role> {
  const ofWorkloads = workloadRolesOf(cluster).map(([name, { title, rights }]): [string, Role] => [
    `workloads/${name}`,
    { holder: title, managed: [], statements: rights },
  ]);
  const ofGroups = Object.entries(cluster.spec.groups).map(([name, group]): [string, Role] => {
    const rights = softwareOn(group, cluster.spec).flatMap((software) => software.aws.rights?.(cluster, group) ?? []);
    const assumes = assumeRights(cluster, name, (role) => `workloads/${role}`);
    const statements = [...rights, ...assumes, ...group.iam.statements];
    return [`groups/${name}`, { holder: "the group's nodes", managed: group.iam.managedPolicies, statements }];
  });
  return new Map(
    [...ofGroups, ...ofWorkloads].filter(([, { managed, statements }]) => managed.length + statements.length > 0),
  );
}

/** A pattern with a wildcard elsewhere than at its end covers only itself, so a doubt counts as widening. */
const matches = (pattern: string, name: string): boolean =>
  pattern === name || (pattern.endsWith('*') && name.startsWith(pattern.slice(0, -1)));

/** Whether some of the statements already allow, or deny, all that this one does. */
function isCovered(statement: PolicyStatement, statements: readonly PolicyStatement[]): boolean {
  const alike = statements.filter(
    ({ Effect, Condition }) => Effect === statement.Effect && (!Condition || same(Condition, statement.Condition)),
  );
  return statement.Action.every((action) => {
    const resources = alike
      .filter(({ Action }) => Action.some((pattern) => matches(pattern.toLowerCase(), action.toLowerCase())))
      .flatMap(({ Resource }) => Resource);
    return statement.Resource.every((resource) => resources.some((pattern) => matches(pattern, resource)));
  });
}

const listed = (names: readonly string[]): string => [...new Set(names)].sort().join(', ');

const detailOf = ({ Effect, Action, Resource, Condition }: PolicyStatement): string =>
  `${Effect} ${listed(Action)} on ${listed(Resource)}${Condition ? ` if ${canonicalJson(Condition)}` : ''}`;

/** The IAM roles that Drover makes, and what each may do. */
export function roleItems(cluster: Cluster, other: Cluster | undefined): Item[] {
  const written = new Set<PolicyStatement>(Object.values(cluster.spec.groups).flatMap(({ iam }) => iam.statements));
  const others = other && rolesOf(other);
  return [...rolesOf(cluster)].flatMap(([name, { holder, managed, statements }]) => [
    { kind: 'role', name, detail: `for ${holder}` },
    // What a managed policy holds is not read, so any counts as widening.
    ...managed.map((arn): Item => ({ kind: 'role policy', name, detail: arn, widens: true })),
    ...statements.map((statement): Item => {
      const counterpart = others?.get(name);
      const isOwn = !isCovered(statement, counterpart?.statements ?? []);
      const [widens, restricts] = statement.Effect === 'Allow' ? [isOwn, false] : [false, isOwn && !!counterpart];
      const builtIn = written.has(statement) ? undefined : true;
      return { kind: 'role policy', name, detail: detailOf(statement), builtIn, widens, restricts };
    }),
  ]);
}
