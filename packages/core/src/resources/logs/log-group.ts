import { tolerate } from '../../aws/errors.ts';
import type { ResourceKinds } from '../../model/resources.ts';
import { change } from '../eventual-consistency.ts';
import { portableTags, type NetworkContext } from '../network-context.ts';
import type { ResourceKind } from '../resource-kind.ts';

/** The listing is sorted by name, so a group comes before all others that start with its name. */
async function find({ aws }: NetworkContext, name: string): Promise<{ retentionInDays?: number } | undefined> {
  const { logGroups } = await aws.logs.DescribeLogGroups({ logGroupNamePrefix: name, limit: 1 });
  return logGroups?.find(({ logGroupName }) => logGroupName === name);
}

export const logGroup: ResourceKind<ResourceKinds['log-group']> = {
  async prepare(context, { name: logGroupName, keepDays: retentionInDays }) {
    const { logs } = context.aws;
    const { partition, region, account, company } = context.settings;
    const resourceArn = `arn:${partition}:logs:${region}:${account}:log-group:${logGroupName}`;
    const tags = Object.fromEntries(portableTags(context, 'logs').map(({ Key, Value }) => [Key, Value]));
    const found = await find(context, logGroupName);
    if (found) {
      // A group that an earlier cluster has left still has that cluster's id, for which the nodes' boundary denies it.
      const { tags: present = {} } = await logs.ListTagsForResource({ resourceArn });
      if (Object.entries(tags).some(([key, value]) => present[key] !== value))
        await logs.TagResource({ resourceArn, tags });
    } else {
      await change(context, () => logs.CreateLogGroup({ logGroupName, tags, kmsKeyId: company?.keyArn }));
    }
    if (found?.retentionInDays !== retentionInDays)
      await change(context, () => logs.PutRetentionPolicy({ logGroupName, retentionInDays }));
    return resourceArn;
  },

  async remove(context, { name, retain }) {
    if (!retain) await tolerate(context.aws.logs.DeleteLogGroup({ logGroupName: name }), 'not-found');
    const kept = retain ? await find(context, name) : undefined;
    const reason = `logs.retain keeps it, and its events expire after ${kept?.retentionInDays} days`;
    return kept ? [{ kind: 'log group', id: name, name, reason }] : [];
  },
};
