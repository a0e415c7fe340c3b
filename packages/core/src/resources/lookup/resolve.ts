import { InvalidSpecError, required, type Problem } from '../../errors.ts';
import type { GroupPlacement, Pins } from '../../model/pins.ts';
import { atBound, type ClusterSpec } from '../../model/spec.ts';
import { roleRootSizeOf } from '../../plan/root-disks.ts';
import type { Owner } from '../../tags.ts';
import { checkAccess, resolveInstanceProfile } from './access.ts';
import { openAccount, type LookupAws } from './account.ts';
import { checkAddresses } from './addresses.ts';
import { checkBalancers } from './balancer-subnets.ts';
import { createdSite, planCreatedNetwork } from './created-network.ts';
import { existingSite, type Site } from './existing-network.ts';
import { resolveImage } from './image.ts';
import { blocksOf, checkInnerBlocks } from './inner-blocks.ts';
import { resolveHardware, typesEverIn, type Hardware } from './instance-types.ts';
import { type GroupLookup, type Lookup, type Path } from './lookup.ts';
import { checkRoom } from './room.ts';
import { checkBroughtVolumes, checkKeysAndSnapshots } from './storage.ts';

type PendingNetwork = Promise<GroupPlacement['created']>;

async function findSite(
  lookup: GroupLookup,
  network: PendingNetwork,
  hardware: Promise<Hardware>,
): Promise<Site | undefined> {
  if (lookup.group.vpc !== undefined || !lookup.spec.network.create) return existingSite(lookup, hardware);
  const created = await network;
  return created && createdSite(lookup, created, await hardware);
}

/** Each lookup starts as soon as what it needs is known, so the longest chain is three calls. */
async function placeGroup(
  lookup: GroupLookup,
  network: PendingNetwork,
  sites: Map<string, Site>,
): Promise<GroupPlacement | undefined> {
  const pendingHardware = resolveHardware(lookup);
  const pendingSite = findSite(lookup, network, pendingHardware);
  const [hardware, site, image, instanceProfileArn] = await Promise.all([
    pendingHardware,
    pendingSite,
    pendingHardware.then(({ architecture }) => resolveImage(lookup, architecture)),
    resolveInstanceProfile(lookup),
    pendingSite.then((found) =>
      Promise.all([
        found && checkAddresses(lookup, found),
        found && checkInnerBlocks(lookup, found),
        checkBroughtVolumes(lookup, found),
      ]),
    ),
    checkKeysAndSnapshots(lookup),
    checkAccess(lookup),
  ]);
  if (site) sites.set(lookup.name, site);
  const before = lookup.previous[lookup.name];
  const formerImage = [before?.formerImage, before?.image].find((one) => one?.source && one.source !== image?.source);
  const roleRootSize = roleRootSizeOf(lookup.group, before);
  return (
    site &&
    image && {
      image,
      ...(formerImage && { formerImage }),
      ...(roleRootSize !== undefined && { roleRootSize }),
      instanceTypes: hardware.instanceTypes,
      ...(hardware.formerTypes.length > 0 && { formerTypes: hardware.formerTypes }),
      ...(hardware.memory && { memory: hardware.memory }),
      ...(hardware.cpu && { cpu: hardware.cpu }),
      vpcBlocks: await blocksOf(lookup, site),
      ...site.placement,
      ...(instanceProfileArn && { instanceProfileArn }),
    }
  );
}

type Placed = Readonly<Record<string, GroupPlacement | undefined>>;

interface Known {
  readonly previous?: Pins['placements'];
  readonly owner?: Owner;
  /** A further check, whose problems are reported with the others. */
  readonly alsoCheck?: (lookup: Lookup, placements: Placed) => Promise<void>;
}

/**
 * Resolves every name in a file against the account, and changes nothing. Throws InvalidSpecError with all that is
 * wrong. `previous` keeps images and chosen subnets as they were, and what `owner`'s nodes hold does not count as taken.
 */
export async function resolvePlacements(
  { aws, settings }: { readonly aws: LookupAws; readonly settings: Lookup['settings'] },
  file: ClusterSpec,
  { previous = {}, owner, alsoCheck }: Known = {},
): Promise<Pins['placements']> {
  const spec = atBound(file, 'max');
  // Groups that share a setting find the same problem with it.
  const problems = new Map<string, Problem>();
  const refuse = (path: Path, message: string, hint: string): undefined =>
    void problems.set(`${path.join('.')} ${message}`, { path, message, hint });
  const account = openAccount(aws, spec, owner, Object.values(previous).flatMap(typesEverIn));
  const lookup: Lookup = { account, settings, spec, previous, refuse };

  const network = planCreatedNetwork(lookup);
  const sites = new Map<string, Site>();
  const groups = Object.entries(spec.groups).map(async ([name, group]) => {
    const at = (...field: Path): Path => ['groups', name, ...field];
    return [name, await placeGroup({ ...lookup, name, group, at }, network, sites)] as const;
  });
  const [placed] = await Promise.all([Promise.all(groups), network]);
  checkBalancers(lookup, Object.fromEntries(placed));
  await alsoCheck?.(lookup, Object.fromEntries(placed));
  await checkRoom(lookup, sites);

  if (problems.size > 0) {
    const sorted = [...problems].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
    throw new InvalidSpecError(sorted.map(([, problem]) => problem));
  }
  return Object.fromEntries(placed.map(([name, placement]) => [name, required(placement, `The placement of ${name}`)]));
}

export type ResolvePlacements = (
  spec: ClusterSpec,
  known: { previous?: Pins['placements']; owner?: Owner },
) => Promise<Pins['placements']>;
