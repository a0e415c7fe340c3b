import { required } from '../../errors.ts';
import type { Cluster, PolicyStatement } from '../../model/cluster.ts';
import type { Resource } from '../../model/resources.ts';
import type { GroupSpec } from '../../model/spec.ts';
import { secretsPath } from '../../settings.ts';
import { TAG } from '../../tags.ts';
import { isVaultServer } from '../vault/settings.ts';

type Log = 'agents' | 'vault-audit';

/** The name has no cluster id, so that queries and subscriptions outlive a cluster that is made anew. */
export const logGroupName = ({ ownerTags, name }: Cluster, log: Log): string =>
  `${secretsPath(required(ownerTags[TAG.stack], "The cluster's stack"))}/${name}/${log}`;

const logsOf = (group: GroupSpec): Log[] => (isVaultServer(group) ? ['agents', 'vault-audit'] : ['agents']);

export function logGroups(cluster: Cluster): Record<string, Resource> {
  const settings = required(cluster.spec.logs, 'The settings of logs');
  return Object.fromEntries(
    Object.values(cluster.spec.groups)
      .flatMap(logsOf)
      .map((log) => [`log group ${log}`, { kind: 'log-group', name: logGroupName(cluster, log), ...settings }]),
  );
}

/** A group's nodes may add to their own streams only, and read none. */
export function logRights(cluster: Cluster, group: GroupSpec): PolicyStatement[] {
  const { partition, region, account } = cluster.aws;
  const name = required(Object.entries(cluster.spec.groups).find(([, one]) => one === group)?.[0], "The group's name");
  const Resource = logsOf(group).map(
    (log) => `arn:${partition}:logs:${region}:${account}:log-group:${logGroupName(cluster, log)}:log-stream:${name}/*`,
  );
  return [{ Effect: 'Allow', Action: ['logs:CreateLogStream', 'logs:PutLogEvents'], Resource }];
}
