import { AwsError } from '../../aws/errors.ts';
import type { Change, ResourceRecordSet, RRType } from '../../aws/route53.ts';
import type { Aws } from '../../aws/services.ts';
import { TransientError } from '../../errors.ts';
import type { LoadBalancerRecord } from '../../model/pins.ts';
import { sameItems } from '../eventual-consistency.ts';

/** Short, so that clients soon follow a replaced server. */
const TTL = 30;

/** Route 53 lists a wildcard by its octal code, and takes it so too. */
const absolute = (name: string): string => `${name.replace('*', '\\052')}.`;

export const recordSet = (name: string, Type: RRType, values: readonly string[]): ResourceRecordSet => ({
  Name: absolute(name),
  Type,
  TTL,
  ResourceRecords: values.map((Value) => ({ Value })),
});

export const aliasSet = (name: string, { dnsName, zoneId }: LoadBalancerRecord): ResourceRecordSet => ({
  Name: absolute(name),
  Type: 'A',
  AliasTarget: { DNSName: `${dnsName.toLowerCase()}.`, HostedZoneId: zoneId, EvaluateTargetHealth: false },
});

export const valuesOf = ({ ResourceRecords = [], AliasTarget }: ResourceRecordSet): string[] =>
  [AliasTarget?.DNSName, ...ResourceRecords.map(({ Value }) => Value)].filter((value) => value !== undefined);

/** The record sets of one name with one of these types. A listing starts at the name and goes on past it. */
export async function recordsAt(
  aws: Aws<'route53'>,
  HostedZoneId: string,
  name: string,
  types: readonly RRType[],
): Promise<ResourceRecordSet[]> {
  const { ResourceRecordSets = [] } = await aws.route53.ListResourceRecordSets({
    HostedZoneId,
    StartRecordName: absolute(name),
  });
  return ResourceRecordSets.filter(({ Name, Type }) => Name === absolute(name) && Type && types.includes(Type));
}

/** Turns `found` into `wanted` in one atomic batch, which fails if someone has changed those records meanwhile. */
export async function setRecords(
  aws: Aws<'route53'>,
  HostedZoneId: string,
  found: readonly ResourceRecordSet[],
  wanted: readonly ResourceRecordSet[],
): Promise<void> {
  const notIn = (others: readonly ResourceRecordSet[]) => (set: ResourceRecordSet) =>
    !others.some(
      (other) => other.Name === set.Name && other.Type === set.Type && sameItems(valuesOf(other), valuesOf(set)),
    );
  const Changes = [
    ...found.filter(notIn(wanted)).map((ResourceRecordSet): Change => ({ Action: 'DELETE', ResourceRecordSet })),
    ...wanted.filter(notIn(found)).map((ResourceRecordSet): Change => ({ Action: 'CREATE', ResourceRecordSet })),
  ];
  if (Changes.length === 0) return;
  await aws.route53.ChangeResourceRecordSets({ HostedZoneId, ChangeBatch: { Changes } }).catch((error: unknown) => {
    // So does a batch that the SDK has sent twice. The step starts over from a new listing.
    const isStale = error instanceof AwsError && /Tried to (create|delete) resource record set/.test(error.message);
    throw isStale ? new TransientError(error.message, { cause: error }) : error;
  });
}
