import { randomBytes } from 'node:crypto';
import { createAuthority } from '../crypto/authority.ts';
import { createReplyKey } from '../crypto/reply-key.ts';
import { same } from '../digest.ts';
import type { Jump } from '../model/phases.ts';
import type { Architecture, Pins, ReleasePin } from '../model/pins.ts';
import { FORMAT_VERSION } from '../model/records.ts';
import { wantedRevisions } from '../plan/revisions.ts';
import { placementsToKeep, wantedVersions } from '../plan/versions.ts';
import { pinUnsigned } from '../resources/lookup/releases.ts';
import type { ResolvePlacements } from '../resources/lookup/resolve.ts';
import { architecturesOf } from '../resources/lookup/software-releases.ts';
import { softwareIn } from '../software/registry.ts';
import { isUnfinished } from '../state/current-spec.ts';
import type { SecretStore } from '../state/secrets/secret-store.ts';
import type { StepContext } from '../workflow/worker.ts';
import { softwareToAsk } from './operation/vetting.ts';

export interface PinDeps {
  readonly secrets: SecretStore;
  readonly resolvePlacements: ResolvePlacements;
  readonly pinRelease: (program: string, version: string, architectures: Architecture[]) => Promise<ReleasePin>;
}

async function ensureSecrets({ secrets, owner, clock, spec }: StepContext & PinDeps): Promise<void> {
  if (await secrets.get(owner)) return;
  const [authority, replyKey] = await Promise.all([createAuthority(owner.cluster, clock.now()), createReplyKey()]);
  const seed = randomBytes(32).toString('base64');
  await secrets.create(owner, { format: FORMAT_VERSION, seed, generation: 0, authority, replyKey }, spec.tags);
}

async function pinReleases(context: StepContext & PinDeps, placements: Pins['placements']): Promise<Pins['releases']> {
  const { spec, pins, settings, progress, inventory, operation } = context;
  const versions = wantedVersions(settings, spec, inventory.nodes, operation.options?.upgrade ?? false);
  const pinning = softwareIn(spec).map(async (software) => {
    const version = versions[software.name];
    if (!version) return [];
    const pinned = pins.releases[software.name];
    const used = architecturesOf(spec, placements, (group) => software.runsOn(group, spec));
    if (pinned?.version === version && used.every((architecture) => pinned.archives[architecture])) {
      return [[software.name, pinned] as const];
    }
    const pin = await context.pinRelease(software.name, version, used);
    await progress.report(
      `${software.release?.site ? 'Pinned the checksums for' : 'Verified the signed checksums of'} ${software.name} ${version}`,
    );
    return [[software.name, pin] as const];
  });
  await progress.together(pinning);
  return Object.fromEntries((await Promise.all(pinning)).flat());
}

/** An addon keeps its version, and is pinned again when the stack's mirror for it has changed. */
async function pinAddons({ spec, settings }: StepContext, pins: Pins): Promise<Pins['addons']> {
  const addons = { ...pins.addons };
  for (const addon of softwareIn(spec).flatMap(({ release }) => release?.addons ?? [])) {
    const { version, archives } = addons[addon.name] ?? { version: addon.version, archives: {} };
    const used = architecturesOf(spec, pins.placements, (group) => addon.isUsedOn(group, { spec, pins }));
    const locate = (architecture: Architecture) => addon.locate(version, architecture, settings.mirrors);
    if (used.some((architecture) => archives[architecture]?.url !== locate(architecture).url))
      addons[addon.name] = await pinUnsigned(locate, version, used);
  }
  return addons;
}

async function revisionsOf({ spec, pins, cluster, store, inventory, operation }: StepContext): Promise<string[]> {
  const { appliedSpecHash } = cluster.data;
  const applied = appliedSpecHash ? await store.spec(appliedSpecHash) : undefined;
  return wantedRevisions({ spec, applied, pins, nodes: inventory.nodes, updateNodes: operation.options?.updateNodes });
}

async function pinDefaults(context: StepContext & PinDeps): Promise<void> {
  const { wanted, spec, pins, owner, store, operation } = context;
  const previous = placementsToKeep(pins, context.inventory.nodes, operation.options?.upgrade ?? false);
  const departing = Object.entries(pins.placements).filter(([group]) => spec.groups[group]);
  const placements = {
    ...Object.fromEntries(departing),
    ...(await context.resolvePlacements(wanted, { previous, owner })),
  };
  const revised = { ...pins, placements, revisions: await revisionsOf(context) };
  const releases = await pinReleases(context, placements);
  const pinned = { ...revised, releases, addons: await pinAddons(context, revised) };
  if (!same(pinned, pins)) await store.savePins(owner.clusterId, pinned);
}

/** Fixes what names and defaults mean for this cluster, and stores its secrets before their first use. */
export async function pinVersionsAndSecrets(context: StepContext & PinDeps): Promise<Jump | undefined> {
  if (context.operation.kind === 'patch') return undefined;
  // A repair keeps the pins, unless an unfinished change has moved them to another file's images and versions.
  if (context.operation.kind === 'repair' && !isUnfinished(context.cluster.data)) return undefined;
  await context.progress.together([ensureSecrets(context), pinDefaults(context)]);
  if (context.operation.kind !== 'apply') return undefined;
  return (await softwareToAsk(context)).length > 0 ? undefined : 'Build network';
}
