import { fail, withTags, type Backend } from './backend.ts';

const absolute = (name: string) => `${name.toLowerCase().replace(/\.$/, '')}.`;

/** Route 53 lists from the given name on, in the order of names' labels from the last. */
function from(name = '', items) {
  const keyOf = (one: string) => absolute(one).split('.').reverse().join('.');
  return items
    .filter(({ Name }) => keyOf(Name) >= keyOf(name))
    .sort((a, b) => (keyOf(a.Name) < keyOf(b.Name) ? -1 : 1));
}

function changed(zone, records, { Action, ResourceRecordSet: set }) {
  const refuse = (why: string) =>
    fail('InvalidChangeBatch', `Tried to ${Action.toLowerCase()} resource record set ${set.Name} but ${why}`);
  const content = (one) =>
    JSON.stringify([one.TTL, one.AliasTarget, one.ResourceRecords?.map(({ Value }) => Value).sort()]);
  const neighbours = records.filter(({ Name }) => Name === set.Name);
  const existing = neighbours.find(({ Type }) => Type === set.Type);
  const others = records.filter((one) => one !== existing);
  if (!`.${set.Name}`.endsWith(`.${zone.Name}`)) refuse('it is not permitted in this zone');
  if (Action === 'DELETE') return existing && content(existing) === content(set) ? others : refuse('it was not found');
  if (Action === 'CREATE' && existing) refuse('it already exists');
  if (neighbours.some(({ Type }) => (Type === 'CNAME') !== (set.Type === 'CNAME')))
    refuse('a CNAME cannot share its name with other records');
  return [...others, set];
}

export function route53({ store }: Backend) {
  /** By id. Each has its `VPCs`, `Tags` and `records`. */
  const zones = new Map();
  /** A caller reference stays taken after its zone is deleted. */
  const references = new Set<string>();
  const zoneOf = (id: string) => zones.get(id) ?? fail('NoSuchHostedZone', id, 404);

  function associate(zone, VPC) {
    if (!store.all.has(VPC.VPCId)) fail('InvalidVPCId');
    const conflicts = ({ Name, VPCs }) => Name === zone.Name && VPCs.some(({ VPCId }) => VPCId === VPC.VPCId);
    if ([...zones.values()].some(conflicts)) fail('ConflictingDomainExists');
    zone.VPCs.push(VPC);
  }

  const calls = {
    CreateHostedZone({ Name, CallerReference, VPC }) {
      if (references.has(CallerReference)) fail('HostedZoneAlreadyExists', CallerReference, 409);
      const id = `Z${references.size + 1}`;
      const zone = { Id: `/hostedzone/${id}`, Name: absolute(Name), CallerReference, VPCs: [], Tags: [], records: [] };
      if (VPC) associate(zone, VPC);
      references.add(CallerReference);
      zones.set(id, zone);
      return { HostedZone: zone };
    },
    GetHostedZone: ({ Id }) => ({ HostedZone: zoneOf(Id), VPCs: zoneOf(Id).VPCs }),
    ListHostedZonesByName: ({ DNSName }) => ({ HostedZones: from(DNSName, [...zones.values()]) }),
    AssociateVPCWithHostedZone: ({ HostedZoneId, VPC }) => associate(zoneOf(HostedZoneId), VPC),
    DeleteHostedZone: ({ Id }) => (zoneOf(Id).records.length > 0 ? fail('HostedZoneNotEmpty') : void zones.delete(Id)),

    ListResourceRecordSets: ({ HostedZoneId, StartRecordName }) => ({
      ResourceRecordSets: from(StartRecordName, zoneOf(HostedZoneId).records),
    }),
    ChangeResourceRecordSets({ HostedZoneId, ChangeBatch: { Changes } }) {
      const zone = zoneOf(HostedZoneId);
      if (Changes.length === 0) fail('InvalidInput');
      zone.records = Changes.reduce((records, change) => changed(zone, records, change), zone.records);
    },

    ListTagsForResource: ({ ResourceId }) => ({ ResourceTagSet: { Tags: zoneOf(ResourceId).Tags } }),
    ChangeTagsForResource({ ResourceId, AddTags }) {
      if (AddTags.length > 10) fail('InvalidInput', 'A call adds 10 tags at most');
      zoneOf(ResourceId).Tags = withTags(zoneOf(ResourceId).Tags, AddTags);
    },
  };
  return { calls, zones };
}
