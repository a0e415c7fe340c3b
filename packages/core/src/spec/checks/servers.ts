import type { Problem } from '../../errors.ts';
import { isServer, roleNamed } from '../../software/registry.ts';
import type { ClusterSpec } from '../cluster.ts';
import { type Findings, inEachGroup, problem } from './findings.ts';

function* checkQuorums(spec: ClusterSpec): Findings {
  const groups = Object.entries(spec.groups);
  const reported = new Set<string>();
  for (const role of new Set(groups.flatMap(([, group]) => group.roles))) {
    const holders = groups.filter(([, group]) => group.roles.includes(role));
    const names = holders.map(([name]) => name);
    const count = holders.reduce((sum, [, group]) => sum + group.count, 0);
    if (!roleNamed(role)?.server || count % 2 === 1 || reported.has(names.join())) continue;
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
