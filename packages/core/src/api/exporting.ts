import type { Kms } from '../aws/kms.ts';
import { required } from '../errors.ts';
import type { Settings } from '../settings.ts';
import { fileName, isWhole, listBackups, type BackupRecord } from '../state/backups/catalog.ts';
import { whatIsMissing } from '../state/backups/failures.ts';
import { URL_SECONDS } from '../state/backups/files.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { RECIPIENT_HINT, recipientIn } from '../state/copies/format.ts';
import { keyNotes, keyOfBackup, sealIndex } from '../state/copies/seal-index.ts';
import type { SecretStore } from '../state/secrets/secret-store.ts';
import type { Store } from '../state/store.ts';
import type { Transfers } from '../state/transfers.ts';
import { counted } from '../text.ts';
import type { ApiRequest, ExportView } from './contract.ts';
import { badRequest, Refusal } from './problems.ts';
import { jsonOf, nameIn } from './request.ts';

interface Deps {
  readonly store: Store;
  readonly settings: Settings;
  readonly kms: Kms;
  readonly secrets: SecretStore;
  readonly backupFiles: Transfers;
}

/** Takes the newest whole backup of the latest cluster of that name, or else its newest. */
async function chooseBackup(store: Store, name: string, id: string | undefined): Promise<BackupRecord> {
  const named = (await listBackups(store, name)).filter((one) => one.complete && one.id === (id ?? one.id));
  const clusterId = (id === undefined && (await store.cluster(name))?.data.id) || named.at(-1)?.clusterId;
  const own = named.filter((one) => one.clusterId === clusterId && !one.imported);
  const chosen = own.findLast(isWhole) ?? own.at(-1);
  if (chosen) return chosen;
  const hint = `\`drover backup ${name}\` takes one, and \`drover backups ${name}\` lists them.`;
  throw new Refusal(404, 'BACKUP_NOT_FOUND', `${name} has no ${id ? 'such ' : ''}backup of its own.`, hint);
}

function volumeNotes({ region }: Settings, { volumes, copied, reason }: BackupRecord): string[] {
  if (reason === 'change') return ['This backup was taken before a change, and has no volumes.'];
  if (volumes === 0) return [];
  const where = copied ? `in ${region}, and in the region of ${copied.to}` : `in ${region} alone`;
  return [`The volumes are not in this copy. Their data is in ${counted(volumes, 'EBS snapshot')}, ${where}.`];
}

/** Nothing in the reply can be read without the recipient's private key. */
export async function exportBackup(deps: Deps, request: ApiRequest): Promise<ExportView> {
  const { settings, backupFiles } = deps;
  const given = (jsonOf(request.body ?? '') as { recipient?: unknown } | null)?.recipient;
  const recipient = typeof given === 'string' ? recipientIn(given) : undefined;
  if (!recipient) throw badRequest('No copy can be sealed to this recipient.', RECIPIENT_HINT);
  const backup = await chooseBackup(deps.store, nameIn(request), request.query.backup);
  const owner = ownerOf(settings, { name: backup.cluster, id: backup.clusterId });
  const secrets = required(await deps.secrets.get(owner), `the parameter ${deps.secrets.nameOf(owner)}`);
  const key = await keyOfBackup(deps, backup);
  const files = Object.entries(backup.files ?? {}).map(async ([name, file]) => ({
    ...{ name, ...file },
    url: await backupFiles.urlFor('GET', fileName(backup, name), URL_SECONDS),
  }));
  return {
    id: backup.id,
    takenAt: backup.takenAt,
    index: (await sealIndex(deps, { backup, secrets, key }, recipient)).toString('base64'),
    files: await Promise.all(files),
    notes: [
      ...(backup.failed?.length ? [whatIsMissing(backup)] : []),
      ...keyNotes(settings, backup, key),
      ...volumeNotes(settings, backup),
    ],
  };
}
