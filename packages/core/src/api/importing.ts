import { tolerate } from '../aws/errors.ts';
import type { Kms } from '../aws/kms.ts';
import { timestamp } from '../clock.ts';
import { digest } from '../digest.ts';
import { millisecondsIn } from '../model/fields/upkeep.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { needsClusterKey, softwareWithState } from '../software/backed-up.ts';
import { fileName, findBackup, saveBackup, type BackupRecord } from '../state/backups/catalog.ts';
import { URL_SECONDS } from '../state/backups/files.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { copyIndex, type CopyIndex } from '../state/copies/format.ts';
import { snapshotsMark } from '../state/copies/marks.ts';
import { KEY } from '../state/keys.ts';
import { borrowedAliasOf } from '../state/secrets/cluster-key.ts';
import { asUuid } from '../state/secrets/derive.ts';
import type { SecretStore } from '../state/secrets/secret-store.ts';
import type { Transfers } from '../state/transfers.ts';
import { keyToBorrow } from './borrowed-key.ts';
import { withCompanyTags } from './company-tags.ts';
import type { ApiRequest, ImportView } from './contract.ts';
import type { WriteDeps } from './planning.ts';
import { requireWithinPrefix } from './prefix.ts';
import { badRequest, Refusal } from './problems.ts';
import type { Proposal, Proposer } from './proposal.ts';
import { jsonOf, nameIn, specFrom } from './request.ts';
import { restoreProposal } from './restoring.ts';

export interface ImportDeps extends WriteDeps {
  readonly kms: Kms;
  readonly secrets: SecretStore;
  readonly backupFiles: Transfers;
}

function copyIn(request: ApiRequest): CopyIndex {
  const copy = copyIndex.safeParse(jsonOf(request.body ?? '')).data;
  const hint = "Send the content of the copy's index.cms. A copy from a newer Drover needs a stack as new.";
  if (!copy) throw badRequest('The body is not the index of a copy that this stack can read.', hint);
  if (copy.backup.cluster === nameIn(request)) return copy;
  throw badRequest(`This is a copy of ${copy.backup.cluster}.`, 'Restore it under that name, which its state holds.');
}

/** The stack that made the backup may have it still, under its own id. */
const importedId = ({ backup }: CopyIndex): string => `${backup.id}-copy`;

/** Rights go by a cluster's id, so the restored cluster gets one that no copy can choose. A second try gets the same. */
function recordOf({ settings, clock }: ImportDeps, copy: CopyIndex, spec: ClusterSpec): BackupRecord {
  const { backup, secrets } = copy;
  const { stack, region } = settings;
  return {
    ...backup,
    id: importedId(copy),
    clusterId: asUuid(Buffer.from(digest('imported', region, stack, backup, secrets.seed), 'hex')),
    ...{ reason: 'request', complete: true, volumes: 0, specHash: digest(spec) },
    expiresAt: new Date(clock.now() + millisecondsIn(`${spec.backups.keepDays}d`)).toISOString(),
    imported: {
      ...{ at: timestamp(clock), stack, mark: snapshotsMark(secrets, backup.id) },
      ...{ clusterId: backup.clusterId, backup: backup.id },
    },
  };
}

/** Checks all that can be known, and changes nothing. Only a restore of this copy that has failed may hold the name. */
async function judge(deps: ImportDeps, request: ApiRequest, cluster: ClusterRecord | undefined) {
  const copy = copyIn(request);
  const spec = withCompanyTags(deps.settings, specFrom(copy.file, request));
  const backup = recordOf(deps, copy, spec);
  if (cluster && (cluster.id !== backup.clusterId || cluster.appliedSpecHash)) {
    const hint = 'Restore the copy under another stack, or delete this cluster first.';
    throw new Refusal(409, 'CLUSTER_EXISTS', `A cluster named ${cluster.name} exists.`, hint);
  }
  const stored = await findBackup(deps.store, backup.cluster, backup.id);
  if (stored && stored.clusterId !== backup.clusterId) {
    const hint = `Restore that one with --backup ${backup.id}, or wait until it expires.`;
    throw new Refusal(409, 'BACKUP_DOES_NOT_FIT', 'This stack has imported another backup with this id.', hint);
  }
  const needsKey = needsClusterKey(
    softwareWithState(spec).flatMap(({ name }) => backup.software.filter((one) => one === name)),
  );
  const keyId = needsKey ? await keyToBorrow(deps, copy) : undefined;
  const proposal = await restoreProposal(deps, request, { cluster, backup, spec, specHash: backup.specHash });
  return { copy, spec, backup, stored, keyId, proposal };
}

/** Stores a copy's file and secrets, and says where its other files go. The check removes one that is never restored. */
export async function importCopy(deps: ImportDeps, request: ApiRequest): Promise<ImportView> {
  const { store, settings, secrets, kms, backupFiles } = deps;
  requireWithinPrefix(request, nameIn(request));
  const cluster = (await store.cluster(nameIn(request)))?.data;
  const { copy, spec, backup, stored, keyId } = await judge(deps, request, cluster);
  const owner = ownerOf(settings, { name: spec.name, id: backup.clusterId });
  await store.saveSpec(spec);
  await saveBackup(store, { ...backup, complete: stored?.complete ?? false });
  await secrets.create(owner, { ...copy.secrets, formerId: copy.backup.clusterId }, spec.tags);
  if (keyId) await tolerate(kms.CreateAlias({ AliasName: borrowedAliasOf(owner), TargetKeyId: keyId }), 'exists');
  const uploads = Object.keys(copy.backup.files).map(async (name) => ({
    name,
    url: await backupFiles.urlFor('PUT', fileName(backup, name), URL_SECONDS),
  }));
  return { id: backup.id, uploads: await Promise.all(uploads) };
}

/** Restores a copy, as a deleted cluster is restored. `starts` is false for its plan, which comes before the import. */
export const restoringCopy = (deps: ImportDeps, starts: boolean): Proposer => ({
  async propose(_deps, request, cluster): Promise<Proposal> {
    const { backup, stored, proposal } = await judge(deps, request, cluster);
    if (starts && stored?.specHash !== backup.specHash)
      throw new Refusal(
        404,
        'BACKUP_NOT_FOUND',
        'This copy has not been imported.',
        'Import it, and upload its files.',
      );
    const record = { ...KEY.backup(backup.cluster, backup.id), data: backup };
    const after = { ...proposal.after, specHash: backup.specHash };
    return { ...proposal, after, guards: [...(proposal.guards ?? []), record] };
  },
  repeats: (request, { kind, options }) => kind === 'restore' && options?.backup === importedId(copyIn(request)),
});
