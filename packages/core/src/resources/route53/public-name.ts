import { tolerate } from '../../aws/errors.ts';
import type { ResourceRecordSet } from '../../aws/route53.ts';
import { DroverError } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { ResourceKinds } from '../../model/resources.ts';
import { TAG } from '../../tags.ts';
import type { NetworkContext } from '../network-context.ts';
import type { ResourceKind, SoftwareResourceContext } from '../resource-kind.ts';
import { recordImport } from '../terraform/records.ts';
import { aliasSet, recordsAt, recordSet, setRecords, valuesOf } from './records.ts';
import { zoneProblem } from './users-zone.ts';

type Wanted = ResourceKinds['public-name'];

/** A `*` is a wildcard only as a name's first label. */
const markerName = (name: string): string => `_drover.${name.replace('*', '_wildcard')}`;

/** Records have no tags. This one, written in the same batch, says whose the name is. */
const marker = ({ owner }: NetworkContext, name: string): ResourceRecordSet =>
  recordSet(markerName(name), 'TXT', [`"${TAG.clusterId}=${owner.clusterId}"`]);

function target({ pins, members }: Cluster, { name, groups, exposed, zoneId }: Wanted): ResourceRecordSet | undefined {
  const balancer = exposed ? pins.exposed?.[exposed] : pins.loadBalancer;
  if (balancer) return exposed && zoneId ? aliasSet(name, balancer) : recordSet(name, 'CNAME', [balancer.dnsName]);
  if (exposed) return undefined;
  const addresses = members
    .filter(({ group }) => groups.includes(group))
    .map((node) => node.publicIp ?? node.privateIp);
  return addresses.length > 0 ? recordSet(name, 'A', addresses) : undefined;
}

async function present(context: SoftwareResourceContext<NetworkContext>, zoneId: string, name: string) {
  const markers = await recordsAt(context.aws, zoneId, markerName(name), ['TXT']);
  const records = [...(await recordsAt(context.aws, zoneId, name, ['A', 'CNAME'])), ...markers];
  return { records, own: markers.flatMap(valuesOf).join() === valuesOf(marker(context, name)).join() };
}

async function recordsToReplace(
  context: SoftwareResourceContext,
  zoneId: string,
  name: string,
): Promise<ResourceRecordSet[]> {
  const { records, own } = await present(context, zoneId, name);
  if (own || records.length === 0) return records;
  throw new DroverError({
    code: 'NAME_TAKEN',
    message: `The hosted zone ${zoneId} already has a record for ${name}, which is not this cluster's.`,
    hint: `Choose another host name, or delete that record and any for ${markerName(name)}.`,
  });
}

export const publicName: ResourceKind<Wanted> = {
  async prepare(context, { zoneId, name, exposed }) {
    if (zoneId === undefined) return undefined;
    const problem = await zoneProblem(context.aws, context.owner.cluster, { zoneId, name, isAlias: Boolean(exposed) });
    if (problem) throw new DroverError({ code: 'HOSTED_ZONE_UNUSABLE', ...problem });
    await recordsToReplace(context, zoneId, name);
    return zoneId;
  },

  async connect(context, wanted) {
    const { zoneId, name } = wanted;
    const record = target(context.cluster, wanted);
    if (!record) return;
    if (zoneId === undefined) {
      await context.progress.report(
        `${wanted.exposed ? 'Make' : 'For use outside the VPC, make'} this DNS record: ${name} ${record.Type} ${valuesOf(record).join(' ')}`,
      );
      return;
    }
    await setRecords(context.aws, zoneId, await recordsToReplace(context, zoneId, name), [
      record,
      marker(context, name),
    ]);
  },

  async remove(context, { zoneId, name }) {
    if (zoneId === undefined) return [];
    const found = await tolerate(present(context, zoneId, name), 'not-found');
    if (found?.own) await setRecords(context.aws, zoneId, found.records, []);
    return [];
  },

  async imports(context, { zoneId, name }) {
    if (zoneId === undefined) return [];
    const found = await tolerate(present(context, zoneId, name), 'not-found');
    return found?.own ? found.records.map((set) => recordImport(zoneId, set)) : [];
  },
};
