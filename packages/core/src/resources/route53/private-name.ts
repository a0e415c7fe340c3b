import { AwsError, isAwsError, tolerate } from '../../aws/errors.ts';
import type { VPC, VPCRegion } from '../../aws/route53.ts';
import { batchesOf } from '../../batches.ts';
import { DroverError, required, TransientError } from '../../errors.ts';
import type { ResourceKinds } from '../../model/resources.ts';
import { ownerTags, toTagList } from '../../tags.ts';
import { fingerprint, type NetworkContext } from '../network-context.ts';
import type { ResourceKind, SoftwareResourceContext } from '../resource-kind.ts';
import { imported, TAGS } from '../terraform/imported.ts';
import { recordImport } from '../terraform/records.ts';
import { recordsAt, recordSet, setRecords } from './records.ts';

/** A zone cannot be tagged as it is made, so its caller reference says whose it is. */
const referencePrefix = (context: NetworkContext, name: string): string => `drover-${fingerprint(context, name)}-`;

const bareId = (id: string | undefined): string => required(id, "A hosted zone's id").replace('/hostedzone/', '');

async function ownZones(context: SoftwareResourceContext<NetworkContext>, name: string): Promise<string[]> {
  const own: string[] = [];
  let HostedZoneId: string | undefined;
  do {
    const page = await context.aws.route53.ListHostedZonesByName({ DNSName: `${name}.`, HostedZoneId });
    const zones = (page.HostedZones ?? []).filter((zone) =>
      zone.CallerReference?.startsWith(referencePrefix(context, name)),
    );
    own.push(...zones.map(({ Id }) => bareId(Id)));
    HostedZoneId = page.NextDNSName === `${name}.` ? page.NextHostedZoneId : undefined;
  } while (HostedZoneId);
  return own;
}

async function ensureZone(context: SoftwareResourceContext, name: string, vpcs: readonly VPC[]): Promise<string> {
  const { aws } = context;
  let [Id] = await ownZones(context, name);
  if (!Id) {
    await context.progress.report(`Creating a private hosted zone for ${name}`);
    const made = await aws.route53.CreateHostedZone({
      Name: name,
      // Route 53 refuses a reference that a deleted zone had.
      CallerReference: referencePrefix(context, name) + context.operationId,
      HostedZoneConfig: { PrivateZone: true, Comment: `Drover cluster ${context.owner.cluster}` },
      VPC: vpcs[0],
    });
    Id = bareId(made.HostedZone?.Id);
  }
  const tags = { ...ownerTags(context.owner), ...context.cluster.company?.tags };
  // Route 53 takes ten tags in one call.
  for (const AddTags of batchesOf(10, toTagList(tags))) {
    await aws.route53.ChangeTagsForResource({ ResourceType: 'hostedzone', ResourceId: Id, AddTags });
  }
  const { VPCs = [] } = await aws.route53.GetHostedZone({ Id });
  for (const VPC of vpcs.filter(({ VPCId }) => !VPCs.some((known) => known.VPCId === VPCId))) {
    await aws.route53.AssociateVPCWithHostedZone({ HostedZoneId: Id, VPC });
  }
  return Id;
}

function explained(error: unknown, name: string): unknown {
  if (isAwsError(error, 'exists')) return new TransientError(error.message, { cause: error });
  if (!(error instanceof AwsError) || error.code !== 'ConflictingDomainExists') return error;
  return new DroverError({
    code: 'NAME_TAKEN',
    message: `The VPC already has a private hosted zone for ${name}, which is not this cluster's.`,
    hint: 'Choose another host name, or remove that zone from the VPC.',
  });
}

/** The zone has the host's own name, so it hides no other name of the user's domain. */
export const privateName: ResourceKind<ResourceKinds['private-name']> = {
  async connect(context, { name, groups, clients }) {
    const { pins, members } = context.cluster;
    const ids = new Set([...groups, ...clients].flatMap((group) => pins.networks[group]?.vpcId ?? []));
    const vpcs = [...ids].map((VPCId) => ({ VPCId, VPCRegion: context.settings.region as VPCRegion }));
    const zone = await ensureZone(context, name, vpcs).catch((error: unknown) => {
      throw explained(error, name);
    });
    const addresses = members.filter(({ group }) => groups.includes(group)).map(({ privateIp }) => privateIp);
    const wanted = addresses.length > 0 ? [recordSet(name, 'A', addresses)] : [];
    await setRecords(context.aws, zone, await recordsAt(context.aws, zone, name, ['A']), wanted);
  },

  async remove(context, { name }) {
    const { aws } = context;
    const kept = [];
    for (const Id of await ownZones(context, name)) {
      await setRecords(aws, Id, await recordsAt(aws, Id, name, ['A']), []);
      try {
        await tolerate(aws.route53.DeleteHostedZone({ Id }), 'not-found');
      } catch (error) {
        if (!(error instanceof AwsError) || error.code !== 'HostedZoneNotEmpty') throw error;
        kept.push({ kind: 'hosted zone', id: Id, name, reason: 'it holds records that Drover did not make' });
      }
    }
    return kept;
  },

  async imports(context, { name }) {
    const found = [];
    for (const Id of await ownZones(context, name)) {
      const { HostedZone, VPCs = [] } = await context.aws.route53.GetHostedZone({ Id });
      const more = {
        blocks: { vpc: VPCs.map(({ VPCId }) => ({ vpc_id: VPCId })) },
        ignored: ['force_destroy', ...TAGS],
      };
      found.push(imported('aws_route53_zone', name, Id, { name, comment: HostedZone?.Config?.Comment }, more));
      found.push(...(await recordsAt(context.aws, Id, name, ['A'])).map((set) => recordImport(Id, set)));
    }
    return found;
  },
};
