import { allPages } from '../../aws/calls.ts';
import { AwsError } from '../../aws/errors.ts';
import { batchesOf } from '../../batches.ts';
import { TransientError } from '../../errors.ts';
import type { ResourceKinds } from '../../model/resources.ts';
import { TAG, tagValue } from '../../tags.ts';
import type { NetworkContext } from '../network-context.ts';
import type { ResourceKind, SoftwareResourceContext } from '../resource-kind.ts';

/** As many as one DescribeTags call takes. */
const BATCH = 20;

interface Found {
  readonly kind: string;
  readonly id: string;
  readonly name: string;
}

async function balancers({ aws }: SoftwareResourceContext<NetworkContext>, tagKey: string): Promise<Found[]> {
  const current = await allPages(
    (Marker) => aws.elb.DescribeLoadBalancers({ Marker }),
    (page) => page.LoadBalancers?.flatMap(({ LoadBalancerArn }) => LoadBalancerArn ?? []),
  );
  const classic = await allPages(
    (Marker) => aws.classicElb.DescribeLoadBalancers({ Marker }),
    (page) => page.LoadBalancerDescriptions?.flatMap(({ LoadBalancerName }) => LoadBalancerName ?? []),
  );
  const described = [];
  for (const ResourceArns of batchesOf(BATCH, current)) {
    const { TagDescriptions = [] } = await aws.elb.DescribeTags({ ResourceArns });
    described.push(...TagDescriptions.map(({ ResourceArn: id = '', Tags }) => ({ id, Tags })));
  }
  for (const LoadBalancerNames of batchesOf(BATCH, classic)) {
    const { TagDescriptions = [] } = await aws.classicElb.DescribeTags({ LoadBalancerNames });
    described.push(...TagDescriptions.map(({ LoadBalancerName: id = '', Tags }) => ({ id, Tags })));
  }
  return described
    .filter(({ Tags }) => Tags?.some(({ Key }) => Key === tagKey))
    .map(({ id, Tags }) => ({ kind: 'load balancer', id, name: tagValue(Tags, 'kubernetes.io/service-name') ?? id }));
}

async function volumes({ aws }: SoftwareResourceContext<NetworkContext>, tagKey: string): Promise<Found[]> {
  const tagged = await allPages(
    (NextToken) => aws.ec2.DescribeVolumes({ Filters: [{ Name: 'tag-key', Values: [tagKey] }], NextToken }),
    (page) => page.Volumes,
  );
  return tagged
    .filter(({ Tags, State }) => !tagValue(Tags, TAG.clusterId) && !State?.startsWith('delet'))
    .map(({ VolumeId: id = '', Tags }) => ({ kind: 'volume', id, name: tagValue(Tags, 'Name') ?? id }));
}

export const madeByWorkloads: ResourceKind<ResourceKinds['made-by-workloads']> = {
  async remove(context, { tagKey, maker }) {
    const inFront = await balancers(context, tagKey).catch((error: unknown) => {
      // One balancer that was deleted since the listing fails its whole batch.
      throw error instanceof AwsError && error.kind === 'not-found' ? new TransientError(error.message) : error;
    });
    const reason = `${maker} made it, and it is yours to delete`;
    return [...inFront, ...(await volumes(context, tagKey))].map((found) => ({ ...found, reason }));
  },

  /** Their maker goes on managing them. */
  imports: () => Promise.resolve([]),
};
