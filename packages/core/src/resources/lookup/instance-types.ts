import type { InstanceTypeInfo } from '../../aws/ec2.ts';
import type { Architecture, FormerType, GroupPlacement } from '../../model/pins.ts';
import type { GroupLookup, Path } from './lookup.ts';

export interface Hardware {
  /** Absent if no type is known. */
  readonly architecture?: Architecture;
  readonly instanceTypes: GroupPlacement['instanceTypes'];
  readonly formerTypes: readonly FormerType[];
  readonly memory?: number;
  readonly cpu?: number;
}

export const architectureNamed = (name: string | undefined): Architecture | undefined =>
  name === 'x86_64' ? 'amd64' : name === 'arm64' ? 'arm64' : undefined;

const architectureOf = (type: InstanceTypeInfo): Architecture | undefined =>
  type.ProcessorInfo?.SupportedArchitectures?.map(architectureNamed).find(Boolean);

/** `NvmeSupport` does not tell: i3 and f1 have it for their local disks, and get their volumes from Xen. */
const busOf = (type: InstanceTypeInfo): 'nvme' | 'xen' => (type.Hypervisor === 'xen' ? 'xen' : 'nvme');

const megahertzOf = ({ VCpuInfo, ProcessorInfo }: InstanceTypeInfo): number =>
  Math.round((VCpuInfo?.DefaultVCpus ?? 0) * (ProcessorInfo?.SustainedClockSpeedInGhz ?? 0) * 1000);

/** The root volume included. Where EC2 does not say, Nitro shares 28 slots with the interface and local disks. */
function mostVolumes(type: InstanceTypeInfo): number {
  const localDisks = type.InstanceStorageInfo?.Disks?.reduce((sum, disk) => sum + (disk.Count ?? 0), 0) ?? 0;
  return type.EbsInfo?.MaximumEbsAttachments ?? (busOf(type) === 'xen' ? 40 : 27 - localDisks);
}

function checkFit(lookup: GroupLookup, path: Path, type: InstanceTypeInfo): void {
  const { group } = lookup;
  const attached = Object.values(group.volumes).reduce((sum, volume) => sum + (volume.attach ? volume.count : 0), 0);
  const room = mostVolumes(type) - 1;
  if (attached > room) {
    lookup.refuse(
      lookup.at('volumes'),
      `${type.InstanceType} takes ${room} volumes beside its root, not ${attached}`,
      'Use fewer and larger volumes, or a type that takes more.',
    );
  }
  for (const [index, [device = '']] of (group.cloudInit === 'none' ? [] : group.cloudInit.mounts).entries()) {
    const { Disks = [], NvmeSupport = 'unsupported' } = type.InstanceStorageInfo ?? {};
    if (!/^ephemeral\d*$/.test(device) || (Disks.length > 0 && NvmeSupport === 'unsupported')) continue;
    const why = Disks.length > 0 ? 'is NVMe, which cloud-init does not find' : 'does not exist';
    lookup.refuse(
      lookup.at('cloudInit', 'mounts', index),
      `names ${device}, but the instance store of ${type.InstanceType} ${why}`,
      'On a type that has one, format and mount /dev/disk/by-id/nvme-Amazon_EC2_NVMe_Instance_Storage_* in `bootcmd`.',
    );
  }
  if (group.spot && type.SupportedUsageClasses?.includes('spot') === false) {
    lookup.refuse(path, `${type.InstanceType} is not sold as a spot instance`, 'Choose another type, or drop `spot`.');
  }
  if (type.EbsInfo?.EncryptionSupport === 'unsupported') {
    lookup.refuse(path, `${type.InstanceType} cannot use encrypted volumes`, 'Choose a newer type.');
  }
}

export const typesEverIn = (placement: GroupPlacement | undefined): string[] =>
  [...(placement?.formerTypes ?? []), ...(placement?.instanceTypes ?? [])].map(({ name }) => name);

const formerTypesOf = ({ group, name, previous }: GroupLookup, known: readonly InstanceTypeInfo[]): FormerType[] =>
  typesEverIn(previous[name]).flatMap((former) => {
    const type = known.find(({ InstanceType }) => InstanceType === former);
    if (!type || group.instanceType.includes(former)) return [];
    const hasInstanceStore = type.InstanceStorageInfo !== undefined;
    return [{ name: former, bus: busOf(type), architecture: architectureOf(type), hasInstanceStore }];
  });

export async function resolveHardware(lookup: GroupLookup): Promise<Hardware> {
  const { account, group, settings } = lookup;
  const [known, offerings] = await Promise.all([account.instanceTypes(), account.offerings()]);
  let first: { name: string; architecture: Architecture } | undefined;

  const instanceTypes = group.instanceType.flatMap((name, index) => {
    const path = lookup.at('instanceType', index);
    const refuse = (message: string, hint: string): [] => lookup.refuse(path, message, hint) ?? [];
    const type = known.find((candidate) => candidate.InstanceType === name);
    if (!type) {
      return refuse(
        `${settings.region} has no instance type ${name}`,
        'Choose one that `aws ec2 describe-instance-types` lists.',
      );
    }
    const architecture = architectureOf(type);
    if (!architecture) return refuse(`${name} runs neither x86-64 nor Arm Linux`, 'Choose another type.');
    first ??= { name, architecture };
    if (architecture !== first.architecture) {
      return refuse(
        `${name} is ${architecture}, but ${first.name} is ${first.architecture}`,
        'A group has one image, so list types of one architecture.',
      );
    }
    checkFit(lookup, path, type);
    const zones = offerings.flatMap((offer) => (offer.InstanceType === name && offer.Location) || []).sort();
    return [{ name, bus: busOf(type), zones }];
  });
  const least = (amountOf: (type: InstanceTypeInfo) => number | undefined): number | undefined =>
    known
      .filter(({ InstanceType = '' }) => group.instanceType.includes(InstanceType))
      .flatMap((type) => amountOf(type) || [])
      .sort((a, b) => a - b)[0];
  const memory = least(({ MemoryInfo }) => MemoryInfo?.SizeInMiB);
  return {
    architecture: first?.architecture,
    instanceTypes,
    formerTypes: formerTypesOf(lookup, known),
    memory,
    cpu: least(megahertzOf),
  };
}

/** With no known type there is a refusal already, and zones need not add to it. */
export const runsIn = ({ instanceTypes }: Hardware, zone: string): boolean =>
  instanceTypes.length === 0 || instanceTypes.some((type) => type.zones.includes(zone));
