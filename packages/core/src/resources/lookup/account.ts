import { allPages, listWhere } from '../../aws/calls.ts';
import { INSTANCES_PER_PAGE } from '../../aws/ec2-listings.ts';
import type {
  Image,
  Instance,
  InstanceTypeInfo,
  InstanceTypeOffering,
  KeyPairInfo,
  NetworkInterface,
  RouteTable,
  SecurityGroup,
  Snapshot,
  Subnet,
  Volume,
  Vpc,
  VpcEndpoint,
} from '../../aws/ec2.ts';
import { tolerate } from '../../aws/errors.ts';
import type { InstanceProfile } from '../../aws/iam.ts';
import type { Aws } from '../../aws/services.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { ownerFilters, TAG, type Owner } from '../../tags.ts';

export type LookupAws = Aws<'ec2' | 'iam' | 'kms' | 'ssm'>;

export interface Key {
  readonly arn?: string;
  readonly usable: boolean;
  readonly managedByAws: boolean;
  readonly allows?: string;
}

/** What one request reads of the account. Each question is put to AWS at most once, however many groups ask it. */
export interface Account {
  zones(): Promise<string[]>;
  vpcs(): Promise<Vpc[]>;
  subnets(vpcId: string): Promise<Subnet[]>;
  routeTables(vpcId: string): Promise<RouteTable[]>;
  endpoints(vpcId: string): Promise<VpcEndpoint[]>;
  securityGroups(vpcId: string): Promise<SecurityGroup[]>;
  keyPairs(): Promise<KeyPairInfo[]>;
  ownInstances(): Promise<Instance[]>;
  /** These four hold only what the file names. */
  instanceTypes(): Promise<InstanceTypeInfo[]>;
  offerings(): Promise<InstanceTypeOffering[]>;
  volumes(): Promise<Volume[]>;
  addressHolders(): Promise<NetworkInterface[]>;
  parameter(name: string): Promise<string | undefined>;
  image(id: string): Promise<Image | undefined>;
  snapshot(id: string): Promise<Snapshot | undefined>;
  key(id: string): Promise<Key | undefined>;
  defaultEbsKey(): Promise<string | undefined>;
  instanceProfile(name: string): Promise<InstanceProfile | undefined>;
  hasPolicy(arn: string): Promise<boolean>;
}

interface Query {
  Filters?: { Name: string; Values: string[] }[];
  NextToken?: string;
}

function remembered<T>(ask: (key: string) => Promise<T>): (key?: string) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (key = '') => {
    const answer = answers.get(key) ?? ask(key);
    answers.set(key, answer);
    return answer;
  };
}

/** An id that is malformed or deregistered is as good as missing. */
const ifExists = <T>(call: Promise<T>): Promise<T | undefined> => tolerate(call, 'not-found', 'rejected');

/** So is what belongs to another account, or has a policy that keeps Drover out. */
export const ifVisible = <T>(call: Promise<T>): Promise<T | undefined> =>
  tolerate(call, 'not-found', 'rejected', 'denied');

async function readKey(aws: LookupAws, id: string): Promise<Key | undefined> {
  const key = (await ifVisible(aws.kms.DescribeKey({ KeyId: id })))?.KeyMetadata;
  if (!key) return undefined;
  const usable = key.KeyState === 'Enabled' && key.KeySpec === 'SYMMETRIC_DEFAULT';
  if (key.KeyManager === 'AWS') return { usable, managedByAws: true };
  const tags = (await ifVisible(aws.kms.ListResourceTags({ KeyId: key.KeyId })))?.Tags;
  return { arn: key.Arn, usable, managedByAws: false, allows: tags?.find((tag) => tag.TagKey === TAG.allow)?.TagValue };
}

async function readZones(aws: LookupAws): Promise<string[]> {
  const { AvailabilityZones = [] } = await aws.ec2.DescribeAvailabilityZones({});
  return AvailabilityZones.filter((zone) => zone.State === 'available' && zone.ZoneType === 'availability-zone')
    .flatMap((zone) => zone.ZoneName ?? [])
    .sort();
}

export function openAccount(
  aws: LookupAws,
  spec: ClusterSpec,
  owner: Owner | undefined,
  formerTypes: readonly string[] = [],
): Account {
  const groups = Object.values(spec.groups);
  const types = groups.flatMap((group) => group.instanceType);
  const addresses = groups.flatMap((group) => group.privateIps ?? []);
  const volumeIds = groups.flatMap((group) => Object.values(group.volumes).flatMap((volume) => volume.volumeIds ?? []));
  const perVpc = <Page extends { NextToken?: string }, Item>(
    call: (query: Query) => Promise<Page>,
    itemsOf: (page: Page) => Item[] | undefined,
  ) => remembered((vpcId) => listWhere(call, ['vpc-id', [vpcId]], itemsOf));

  return {
    zones: remembered(() => readZones(aws)),
    vpcs: remembered(() =>
      allPages(
        (NextToken) => aws.ec2.DescribeVpcs({ NextToken }),
        (page) => page.Vpcs,
      ),
    ),
    subnets: perVpc(aws.ec2.DescribeSubnets, (page) => page.Subnets),
    routeTables: perVpc(aws.ec2.DescribeRouteTables, (page) => page.RouteTables),
    endpoints: perVpc(aws.ec2.DescribeVpcEndpoints, (page) => page.VpcEndpoints),
    securityGroups: perVpc(aws.ec2.DescribeSecurityGroups, (page) => page.SecurityGroups),
    keyPairs: remembered(async () => (await aws.ec2.DescribeKeyPairs({})).KeyPairs ?? []),
    ownInstances: remembered(async () =>
      owner
        ? allPages(
            (NextToken) =>
              aws.ec2.DescribeInstances({ Filters: ownerFilters(owner), MaxResults: INSTANCES_PER_PAGE, NextToken }),
            (page) => page.Reservations?.flatMap((reservation) => reservation.Instances ?? []),
          )
        : [],
    ),
    instanceTypes: remembered(() =>
      listWhere(
        aws.ec2.DescribeInstanceTypes,
        ['instance-type', [...types, ...formerTypes]],
        (page) => page.InstanceTypes,
      ),
    ),
    offerings: remembered(() =>
      listWhere(
        (query) => aws.ec2.DescribeInstanceTypeOfferings({ ...query, LocationType: 'availability-zone' }),
        ['instance-type', types],
        (page) => page.InstanceTypeOfferings,
      ),
    ),
    volumes: remembered(() => listWhere(aws.ec2.DescribeVolumes, ['volume-id', volumeIds], (page) => page.Volumes)),
    addressHolders: remembered(() =>
      listWhere(
        aws.ec2.DescribeNetworkInterfaces,
        ['addresses.private-ip-address', addresses],
        (page) => page.NetworkInterfaces,
      ),
    ),
    parameter: remembered(async (Name) => (await ifVisible(aws.ssm.GetParameter({ Name })))?.Parameter?.Value),
    image: remembered(async (id) => (await ifExists(aws.ec2.DescribeImages({ ImageIds: [id] })))?.Images?.[0]),
    snapshot: remembered(
      async (id) => (await ifExists(aws.ec2.DescribeSnapshots({ SnapshotIds: [id] })))?.Snapshots?.[0],
    ),
    key: remembered((id) => readKey(aws, id)),
    defaultEbsKey: remembered(async () => (await ifVisible(aws.ec2.GetEbsDefaultKmsKeyId({})))?.KmsKeyId),
    instanceProfile: remembered(
      async (InstanceProfileName) =>
        (await ifVisible(aws.iam.GetInstanceProfile({ InstanceProfileName })))?.InstanceProfile,
    ),
    hasPolicy: remembered(async (PolicyArn) => (await ifVisible(aws.iam.GetPolicy({ PolicyArn }))) !== undefined),
  };
}
