import type { Problem } from '../../errors.ts';
import { inEachGroup, problem, type Findings } from '../../model/findings.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { isInQuorum, isServer, quorumsIn } from '../../software/registry.ts';

function* checkQuorums(spec: ClusterSpec): Findings {
  const groups = Object.entries(spec.groups);
  const reported = new Set<string>();
  for (const [key, role] of quorumsIn(spec)) {
    const holders = groups.filter(([, group]) => isInQuorum(group, key));
    const names = holders.map(([name]) => name);
    const count = holders.reduce((sum, [, group]) => sum + group.count, 0);
    if (count % 2 === 1 || holders.some(([, group]) => group.autoscale) || reported.has(names.join())) continue;
    reported.add(names.join());
    const across = names.length > 1 ? ` across ${names.join(' and ')}` : '';
    yield problem(
      ['groups', ...names.slice(0, 1), 'count'],
      `makes ${count} servers (${role})${across}, but a quorum needs an odd number`,
      count === 0 ? 'Use 1, 3 or 5.' : `Use ${count - 1} or ${count + 1}.`,
    );
  }
}

export const checkServers = (spec: ClusterSpec): Problem[] => [
  ...checkQuorums(spec),
  ...inEachGroup(spec, function* (group) {
    if (group.spot && isServer(group)) {
      const hint = 'Set `spot: false` on groups of servers.';
      yield problem(['spot'], 'is not allowed for servers: AWS may take back a whole quorum at once', hint);
    }
  }),
];
