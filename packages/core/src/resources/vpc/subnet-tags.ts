import { allPages } from '../../aws/calls.ts';
import type { Subnet } from '../../aws/ec2.ts';
import { tolerate } from '../../aws/errors.ts';
import type { ResourceKinds } from '../../model/resources.ts';
import { ownerFilters, TAG, tagValue, toTagList } from '../../tags.ts';
import type { NetworkContext } from '../network-context.ts';
import type { ResourceKind } from '../resource-kind.ts';

const TIERS = ['public', 'private'] as const;

async function ownSubnets({ aws, owner }: NetworkContext, tier: string): Promise<string[]> {
  const subnets: Subnet[] = await allPages(
    (NextToken) => aws.ec2.DescribeSubnets({ Filters: ownerFilters(owner), NextToken }),
    (page) => page.Subnets,
  );
  return subnets
    .filter(({ Tags }) => tagValue(Tags, TAG.part)?.startsWith(`${tier}/`))
    .flatMap(({ SubnetId }) => SubnetId ?? []);
}

export const subnetTags: ResourceKind<ResourceKinds['subnet-tags']> = {
  async connect(context, wanted) {
    for (const tier of TIERS) {
      const Resources = await ownSubnets(context, tier);
      if (Resources.length > 0) {
        await context.aws.ec2.CreateTags({ Resources, Tags: toTagList(wanted[tier]) });
        continue;
      }
      const tags = Object.entries(wanted[tier]).map(([key, value]) => `${key}=${value}`);
      await context.progress.report(
        `Drover does not tag your subnets. Those for ${tier} load balancers need ${tags.join(' and ')}`,
      );
    }
  },

  async remove(context, wanted) {
    for (const tier of TIERS) {
      const [Resources, Tags] = [await ownSubnets(context, tier), toTagList(wanted[tier])];
      if (Resources.length > 0) await tolerate(context.aws.ec2.DeleteTags({ Resources, Tags }), 'not-found');
    }
    return [];
  },

  /** The tags come with their subnets. */
  imports: () => Promise.resolve([]),
};
