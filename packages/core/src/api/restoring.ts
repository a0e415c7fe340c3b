import { timestamp } from '../clock.ts';
import type { ClusterRecord, NodeRecord } from '../model/records.ts';
import { autoscales, type ClusterSpec } from '../model/spec.ts';
import { RENEWAL_REVISION } from '../plan/renewal.ts';
import { restoreChanges } from '../plan/restore.ts';
import { sized } from '../plan/sizes.ts';
import { compareVersions, wantedVersions } from '../plan/versions.ts';
import { volumesToBringBack } from '../resources/ec2/volumes-to-bring-back.ts';
import { workloadOrigins } from '../resources/ec2/workload-volumes.ts';
import { holdsState, partsWithState, softwareWithState } from '../software/backed-up.ts';
import { listBackups, type BackupRecord } from '../state/backups/catalog.ts';
import { ownerOf } from '../state/cluster-data.ts';
import type { ApiRequest } from './contract.ts';
import { namesJoinedBy } from './joins.ts';
import { withDataLeftBehind } from './left-behind.ts';
import { makePlan, type WriteDeps } from './planning.ts';
import { requireFileWithinPrefix } from './prefix.ts';
import { Refusal } from './problems.ts';
import type { Proposal, Proposer } from './proposal.ts';
import { nameIn } from './request.ts';
import { csiChanges, proposeCsiRestore } from './restoring-csi.ts';
import { partChanges, proposePartRestore } from './restoring-part.ts';
import { proposeVolumeRestore } from './restoring-volume.ts';

interface Restore {
  readonly cluster?: ClusterRecord;
  readonly backup: BackupRecord;
  readonly spec: ClusterSpec;
  readonly specHash: string;
}

/** The newest, unless it lacks a snapshot of some software that an older one has. */
async function chooseBackup({ store }: WriteDeps, request: ApiRequest, cluster?: ClusterRecord): Promise<BackupRecord> {
  const [name, id] = [nameIn(request), request.query.backup];
  const complete = (await listBackups(store, name)).filter((one) => one.complete);
  const named = complete.filter((one) => (id ?? one.id) === one.id);
  const own = named.filter(({ clusterId }) => clusterId === (cluster?.id ?? named.at(-1)?.clusterId)).reverse();
  let fallback: BackupRecord | undefined;
  for (const backup of own) {
    const spec = await store.spec(cluster?.appliedSpecHash ?? backup.specHash);
    const has = ({ name }: { name: string }): boolean => backup.software.includes(name);
    if (!softwareWithState(spec).every(has)) continue;
    // The parts of a living cluster keep their own state.
    if (cluster || partsWithState(spec).every(has)) return backup;
    fallback ??= backup;
  }
  if (fallback) return fallback;
  if (own[0]) return own[0];
  const [message, hint] =
    named.length > 0
      ? [
          `That backup is of an earlier cluster named ${name}.`,
          'Delete this cluster first: a restore then creates the earlier one again.',
        ]
      : [`${name} has no ${id ? 'such ' : ''}backup.`, `\`drover backups ${name}\` lists its backups.`];
  throw new Refusal(404, 'BACKUP_NOT_FOUND', message, hint);
}

function requireFit(deps: WriteDeps, backup: BackupRecord, spec: ClusterSpec, nodes: readonly NodeRecord[]): void {
  const unfit = (message: string, hint: string): Refusal => new Refusal(422, 'BACKUP_DOES_NOT_FIT', message, hint);
  const versions = wantedVersions(deps.settings, spec, nodes, false);
  for (const { name } of softwareWithState(spec)) {
    if (!backup.software.includes(name))
      throw unfit(`The backup has no snapshot of ${name}.`, 'Choose another with --backup.');
    const [then, now] = [backup.versions[name], versions[name]];
    if (!then || !now || compareVersions(now, then) >= 0) continue;
    throw unfit(`The backup is of ${name} ${then}, which ${now} may not read.`, "Raise the stack's default version.");
  }
  const [group] =
    Object.entries(spec.groups).find(
      ([, one]) => holdsState(one, spec) && (one.volumes['state']?.volumeIds ?? one.volumes['state']?.snapshot),
    ) ?? [];
  if (group === undefined) return;
  throw unfit(
    `New servers need blank disks, and groups.${group}.volumes.state names its content.`,
    'Put the EBS snapshots of those volumes in the file, as `snapshot`.',
  );
}

async function proposeRestore(deps: WriteDeps, request: ApiRequest, cluster?: ClusterRecord): Promise<Proposal> {
  const { store } = deps;
  const applied = cluster && (cluster.appliedSpecHash ?? cluster.specHash);
  const backup = await chooseBackup(deps, request, cluster);
  const specHash = applied ?? backup.specHash;
  return restoreProposal(deps, request, { cluster, backup, specHash, spec: await store.spec(specHash) });
}

export async function restoreProposal(
  deps: WriteDeps,
  request: ApiRequest,
  { cluster, backup, spec, specHash }: Restore,
): Promise<Proposal> {
  const inventory = await deps.store.inventory(backup.clusterId);
  requireFileWithinPrefix(request, spec);
  requireFit(deps, backup, spec, inventory.nodes);

  const plan = await makePlan(deps, spec, cluster, { restoring: true });
  const volumes = await volumesToBringBack(deps, {
    spec: sized(spec, inventory.nodes),
    backup,
    inventory,
    lost: plan.drift?.lost ?? [],
  });
  const owner = ownerOf(deps.settings, { name: spec.name, id: backup.clusterId });
  const origins = await workloadOrigins(deps, owner, spec, backup.id, backup);
  const csi = origins.flatMap(csiChanges);
  const hasState = softwareWithState(spec).length > 0;
  if (!hasState && volumes.length + csi.length === 0 && (cluster?.state === 'ready' || cluster?.state === 'degraded')) {
    const hint = 'To take a volume back to a backup, name it with --volume NODE/VOLUME.';
    throw new Refusal(422, 'NOTHING_TO_RESTORE', `${spec.name} has no servers, and has lost no volume.`, hint);
  }
  const changes = [
    ...restoreChanges({ ...plan, volumes, takenAt: backup.takenAt }).filter(
      ({ kind }) => cluster ?? kind !== 'CSI volume',
    ),
    ...csi,
    ...(cluster ? [] : partChanges(spec, backup)),
  ];
  const marked = backup.imported ? withDataLeftBehind(changes, { spec, volumes, origins }) : changes;
  const proposal = { kind: 'restore', specHash, options: { backup: backup.id }, changes: marked } as const;
  if (cluster) return { ...proposal, after: cluster };
  const after = {
    ...{ name: spec.name, id: backup.clusterId, createdAt: timestamp(deps.clock), state: 'creating' as const },
    ...{
      specHash,
      groups: Object.keys(spec.groups),
      joins: namesJoinedBy(spec),
      autoscales: autoscales(spec) || undefined,
    },
    renewalRevision: RENEWAL_REVISION,
    restoring: hasState ? backup.id : undefined,
  };
  return { ...proposal, after, guards: plan.guards };
}

function proposerFor({ query }: ApiRequest): Proposer['propose'] {
  if (query.part !== undefined) return proposePartRestore;
  if (query.volume === undefined) return proposeRestore;
  return query.volume.includes('/') ? proposeVolumeRestore : proposeCsiRestore;
}

/** Brings back one volume, one part, the servers of a cluster, or all of a cluster that has been deleted. */
export const restoring: Proposer = {
  propose: (deps, request, cluster) => proposerFor(request)(deps, request, cluster),
  repeats: ({ query }, { options }) =>
    options?.backup !== undefined &&
    options.backup === (query.backup ?? options.backup) &&
    options.part === query.part &&
    options.volume?.name === query.volume,
};
