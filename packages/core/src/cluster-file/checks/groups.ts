import type { Problem } from '../../errors.ts';
import { inEachGroup, problem, type Findings } from '../../model/findings.ts';
import { LIMITS, withCommas } from '../../model/limits.ts';
import { nodeName, type ClusterSpec, type GroupSpec } from '../../model/spec.ts';
import { suggestion } from '../../model/suggestion.ts';
import { softwareOn } from '../../software/registry.ts';
import { checkSurge } from './surge.ts';

function* checkTotals(spec: ClusterSpec): Findings {
  const groups = Object.values(spec.groups);
  if (groups.length === 0) yield problem(['groups'], 'is empty', 'Add a group, such as `app: { count: 1 }`.');
  const nodes = groups.reduce((sum, group) => sum + group.count, 0);
  if (nodes > LIMITS.nodes) {
    const message = `has ${withCommas(nodes)} nodes, and the limit is ${withCommas(LIMITS.nodes)}`;
    yield problem(['groups'], message, 'Lower the counts, or split the cluster into several.');
  }
}

function* checkNaming(spec: ClusterSpec, group: GroupSpec, name: string): Findings {
  const longest = nodeName(spec.name, name, group.count);
  const { maxLength } = spec.hostnames;
  if (group.count > 0 && longest.length > maxLength) {
    const message = `makes the host name ${longest}, which has ${longest.length} characters; hostnames.maxLength is ${maxLength}`;
    yield problem([], message, "Shorten the cluster's name or the group's.");
  }
  const tags = Object.keys({ ...spec.tags, ...group.tags }).length;
  if (tags > LIMITS.tags) {
    const hint = `Keep to ${LIMITS.tags}: EC2 allows 50, and Drover needs some of them.`;
    yield problem(['tags'], `makes ${tags} tags together with the cluster's`, hint);
  }
}

function* checkAccess(spec: ClusterSpec, group: GroupSpec): Findings {
  for (const [index, rule] of group.ingress.entries()) {
    if (rule.cidrs.length + rule.groups.length === 0) {
      yield problem(['ingress', index], 'names nobody who may connect', 'Add `cidrs` or `groups`.');
    }
    for (const [position, source] of rule.groups.entries()) {
      if (Object.hasOwn(spec.groups, source)) continue;
      const hint = suggestion(source, Object.keys(spec.groups));
      yield problem(['ingress', index, 'groups', position], `"${source}" is not a group of this cluster`, hint);
    }
  }
  if (group.cloudInit === 'none' && group.sshPublicKey !== undefined) {
    yield problem(['sshPublicKey'], 'travels in user-data, but `cloudInit` is none', 'Use `keyName` instead.');
  }
}

function* checkInstanceProfile(spec: ClusterSpec, group: GroupSpec): Findings {
  if (group.instanceProfile === undefined) return;
  if (group.iam.managedPolicies.length + group.iam.statements.length > 0) {
    const hint = "Have the profile's owner add these rights, or remove `instanceProfile`.";
    yield problem(['iam'], 'cannot add to the role of an existing `instanceProfile`', hint);
  }
  for (const { name } of softwareOn(group, spec).filter((software) => software.aws.needsRights?.(spec, group))) {
    const message = `cannot be used, as ${name} needs AWS rights on these nodes that Drover must give them`;
    yield problem(['instanceProfile'], message, 'Remove it, and put what its role allows under `iam`.');
  }
}

function* checkManagement(group: GroupSpec): Findings {
  if (group.roles.length > 0 && !group.ssm) {
    yield problem(['ssm'], 'is false, but roles are installed through SSM', 'Remove `ssm: false`, or the roles.');
  }
  if (group.healthCheck === undefined && group.healthCheckTimeout !== undefined) {
    yield problem(['healthCheckTimeout'], 'has no `healthCheck` to wait for', 'Add one, or remove it.');
  } else if (group.healthCheck !== undefined && !group.ssm) {
    yield problem(['healthCheck'], 'needs the SSM agent, but `ssm` is false', 'Remove one of the two.');
  }
  if (group.cloudInit !== 'none') return;
  if (group.roles.length > 0) {
    yield problem(['cloudInit'], 'is none, but roles need user-data', 'Remove `cloudInit: none`, or the roles.');
  } else if (group.ssm && group.image === 'debian-13') {
    const hint = 'Remove `cloudInit: none`, or set `ssm: false`.';
    yield problem(['cloudInit'], 'is none, but Debian gets its SSM agent from user-data', hint);
  }
}

export const checkGroups = (spec: ClusterSpec): Problem[] => [
  ...checkTotals(spec),
  ...inEachGroup(spec, (group, name) => [
    ...checkNaming(spec, group, name),
    ...checkAccess(spec, group),
    ...checkInstanceProfile(spec, group),
    ...checkManagement(group),
    ...checkSurge(spec, group, name),
  ]),
];
