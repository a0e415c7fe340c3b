import { allPages, listWhere, type ValueFilter } from './calls.ts';
import type { Ec2, Filter, Instance, Volume } from './ec2.ts';

/** A page of 1,000 is megabytes of XML, and the SDK takes many times that in memory to read it. */
export const INSTANCES_PER_PAGE = 250;

const instancesIn = (page: Awaited<ReturnType<Ec2['DescribeInstances']>>): Instance[] | undefined =>
  page.Reservations?.flatMap((reservation) => reservation.Instances ?? []);

export const findInstances = (ec2: Pick<Ec2, 'DescribeInstances'>, Filters: Filter[]): Promise<Instance[]> =>
  allPages((NextToken) => ec2.DescribeInstances({ Filters, MaxResults: INSTANCES_PER_PAGE, NextToken }), instancesIn);

export const findVolumes = (ec2: Pick<Ec2, 'DescribeVolumes'>, Filters: Filter[]): Promise<Volume[]> =>
  allPages(
    (NextToken) => ec2.DescribeVolumes({ Filters, MaxResults: 500, NextToken }),
    (page) => page.Volumes,
  );

export const findInstancesById = (
  ec2: Pick<Ec2, 'DescribeInstances'>,
  ids: readonly string[],
  further?: readonly ValueFilter[],
): Promise<Instance[]> => listWhere(ec2.DescribeInstances, ['instance-id', ids], instancesIn, further);

export const findVolumesById = (ec2: Pick<Ec2, 'DescribeVolumes'>, ids: readonly string[]): Promise<Volume[]> =>
  listWhere(ec2.DescribeVolumes, ['volume-id', ids], (page) => page.Volumes);

export const isEnding = (instance: Instance): boolean =>
  instance.State?.Name === 'shutting-down' || instance.State?.Name === 'terminated';
