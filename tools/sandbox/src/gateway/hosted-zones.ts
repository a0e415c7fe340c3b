import { isIPv4 } from 'node:net';
import { AwsError } from './aws-error.ts';

export interface RecordSet {
  readonly Name: string;
  readonly Type: string;
  readonly TTL?: string;
  readonly ResourceRecords?: { readonly ResourceRecord: readonly { readonly Value: string }[] };
  readonly AliasTarget?: Readonly<Record<'HostedZoneId' | 'DNSName' | 'EvaluateTargetHealth', string>>;
}

export interface Change {
  readonly Action: 'CREATE' | 'UPSERT' | 'DELETE';
  readonly ResourceRecordSet: RecordSet;
}

export interface Zone {
  readonly id: string;
  /** In lower case, with its final dot. */
  readonly name: string;
  readonly callerReference: string;
  readonly comment?: string;
  /** Empty for a public zone. */
  vpcIds: readonly string[];
  records: readonly RecordSet[];
  readonly tags: Map<string, string>;
}

/** Route 53 keeps a `*` as its octal code. */
export const absolute = (name: string): string => `${name.toLowerCase().replace(/\.$/, '').replaceAll('*', '\\052')}.`;

/** Route 53 lists names in the order of their labels, from the last. */
export const sortKey = (name: string): string => absolute(name).split('.').reverse().join('.');

export const valuesOf = (set: RecordSet): string[] =>
  set.ResourceRecords?.ResourceRecord.map(({ Value }) => Value) ?? [];

export function firstRecords(Name: string): RecordSet[] {
  const set = (Type: string, Value: string) => ({
    ...{ Name, Type, TTL: '900' },
    ResourceRecords: { ResourceRecord: [{ Value }] },
  });
  return [
    set('NS', 'ns.sandbox.test.'),
    set('SOA', 'ns.sandbox.test. hostmaster.sandbox.test. 1 7200 900 1209600 86400'),
  ];
}

function objection(zone: Zone, records: readonly RecordSet[], action: string, set: RecordSet): string | undefined {
  const content = (one: RecordSet) => JSON.stringify([one.TTL, valuesOf(one).sort(), one.AliasTarget]);
  const neighbours = records.filter(({ Name }) => Name === set.Name);
  const existing = neighbours.find(({ Type }) => Type === set.Type);
  const values = valuesOf(set);
  if (!`.${set.Name}`.endsWith(`.${zone.name}`)) return `it is not permitted in zone ${zone.name}`;
  if (set.AliasTarget ? set.TTL !== undefined || values.length > 0 : set.TTL === undefined || values.length === 0)
    return 'it needs either AliasTarget, or TTL and ResourceRecords';
  if (action === 'DELETE') {
    if (!existing) return 'it was not found';
    return content(existing) === content(set) ? undefined : 'the values provided do not match the current values';
  }
  if (action === 'CREATE' && existing) return 'it already exists';
  if (set.Type === 'A' && !values.every((value) => isIPv4(value))) return 'a value is not an IPv4 address';
  if (new Set(values).size < values.length) return 'it has a value twice';
  const types = new Set([set.Type, ...neighbours.map(({ Type }) => Type)]);
  return types.has('CNAME') && types.size > 1 ? 'a CNAME cannot share its name with other records' : undefined;
}

/** All of the changes, or none. */
export function changeRecords(zone: Zone, changes: readonly Change[]): void {
  let { records } = zone;
  for (const { Action, ResourceRecordSet: given } of changes) {
    const alias = given.AliasTarget && { ...given.AliasTarget, DNSName: absolute(given.AliasTarget.DNSName) };
    const set = { ...given, Name: absolute(given.Name), AliasTarget: alias };
    const reason = objection(zone, records, Action, set);
    if (reason) {
      const named = `resource record set [name='${set.Name}', type='${set.Type}']`;
      throw new AwsError('InvalidChangeBatch', `Tried to ${Action.toLowerCase()} ${named} but ${reason}`);
    }
    records = records.filter(({ Name, Type }) => Name !== set.Name || Type !== set.Type);
    if (Action !== 'DELETE') records = [...records, set];
  }
  zone.records = records;
}
