import * as z from 'zod';
import { DroverError } from '../../../errors.ts';
import type { ClusterSpec } from '../../../spec/cluster.ts';
import { NotYet } from '../../../workflow/progress.ts';
import { reasonIn, succeeded, type Request, type ServerApi } from '../../agents/api.ts';
import { membersWhere } from '../../agents/roles.ts';
import type { Cluster } from '../../software.ts';
import { nameOf, pathOf, same, type Ledger, type LedgerVolume, type Scoped } from '../ledger.ts';
import { nomadSettings } from '../settings.ts';
import { runsPlugin } from './check.ts';
import type { CsiVolume, EbsSettings } from './settings.ts';

const GIB = 2 ** 30;

const stubs = z.array(
  z.object({
    ID: z.string(),
    Namespace: z.string(),
    PluginID: z.string(),
    CurrentReaders: z.number().default(0),
    CurrentWriters: z.number().default(0),
  }),
);

export interface PresentVolume extends Scoped {
  readonly plugin: string;
  readonly claimed: boolean;
}

export async function listVolumes(api: ServerApi, label: string): Promise<PresentVolume[]> {
  const [answer] = await api.sendSurely(label, [
    { what: 'list its volumes', path: '/v1/volumes?type=csi&namespace=*' },
  ]);
  return api.read(answer, stubs).map((stub) => ({
    namespace: stub.Namespace,
    id: stub.ID,
    plugin: stub.PluginID,
    claimed: stub.CurrentReaders + stub.CurrentWriters > 0,
  }));
}

/** The driver finds a volume again by this name, across the whole account. */
const ebsName = (cluster: Cluster, { namespace, id }: Scoped): string =>
  `${cluster.name}.${cluster.id}.${namespace}.${id}`;

/** Reads an `ebsName`. Any other name is one that a user gave. */
export function describeVolume(spec: ClusterSpec, tagValue: string): { name: string; retain: boolean } {
  const [cluster, , namespace, id, ...more] = tagValue.split('.');
  if (cluster !== spec.name || !namespace || !id || more.length > 0) return { name: tagValue, retain: true };
  const declared = nomadSettings(spec).csi.ebs?.volumes[id];
  return { name: nameOf({ namespace, id }), retain: declared?.namespace === namespace ? declared.retain : true };
}

const refusal = (volume: Scoped, message: string, hint: string): DroverError =>
  new DroverError({ code: 'CSI_VOLUME_FAILED', message: `The CSI volume ${nameOf(volume)} ${message}`, hint });

function chooseZone(cluster: Cluster, volume: Scoped, wanted: string | undefined): string {
  const zones = [...Map.groupBy(membersWhere(cluster, runsPlugin(cluster.spec)), (client) => client.zone)]
    .sort(([one, ones], [other, others]) => others.length - ones.length || one.localeCompare(other))
    .map(([zone]) => zone);
  const zone = zones.find((name) => name === (wanted ?? name));
  if (zone) return zone;
  throw refusal(
    volume,
    `would be in ${wanted}, where there is no client`,
    `Set its zone to one of ${zones.join(', ')}.`,
  );
}

function parametersOf({ type, iops, throughput, kmsKeyId }: CsiVolume): Record<string, string> {
  const given = Object.entries({ type, iops, throughput, kmsKeyId, encrypted: true });
  return Object.fromEntries(given.flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])));
}

const fixedPart = (settings: CsiVolume): string => JSON.stringify([parametersOf(settings), settings.filesystem]);

function creation(cluster: Cluster, ebs: EbsSettings, entry: LedgerVolume, settings: CsiVolume): Request {
  // The driver would run a tag with braces as a template.
  const tags = Object.entries(cluster.spec.tags)
    .filter(([key, value]) => !key.includes('=') && !`${key}${value}`.includes('{{'))
    .map(([key, value], index) => [`tagSpecification_${index + 1}`, `${key}=${value}`] as const);
  const volume = {
    ID: entry.id,
    Namespace: entry.namespace,
    Name: ebsName(cluster, entry),
    PluginID: ebs.pluginId,
    RequestedCapacityMin: settings.size * GIB,
    RequestedCapacityMax: settings.size * GIB,
    RequestedCapabilities: [{ AccessMode: 'single-node-writer', AttachmentMode: 'file-system' }],
    MountOptions: { FSType: settings.filesystem },
    Parameters: { ...parametersOf(settings), ...Object.fromEntries(tags) },
    RequestedTopologies: { Required: [{ Segments: { 'topology.kubernetes.io/zone': entry.zone } }] },
  };
  return {
    what: 'be created',
    method: 'PUT',
    path: pathOf('volume/csi', entry, '/create'),
    body: { Volumes: [volume] },
  };
}

function checkChange(entry: LedgerVolume, settings: CsiVolume): void {
  if (!entry.made) return;
  const hint = 'Put the setting back, or declare a new volume and copy the data.';
  if (settings.size < entry.made.size) throw refusal(entry, `cannot shrink from ${entry.made.size} GiB`, hint);
  if ((settings.zone ?? entry.zone) !== entry.zone) throw refusal(entry, `cannot leave ${entry.zone}`, hint);
  if (entry.made.parameters !== fixedPart(settings)) throw refusal(entry, 'can change only in size', hint);
}

/** Before the plugin is touched: a volume can move to a new plugin id only while no job holds it. */
export async function checkVolumesCanMove(api: ServerApi, ledger: Ledger, ebs: EbsSettings): Promise<void> {
  const declared = ledger.volumes.filter(({ id, namespace }) => ebs.volumes[id]?.namespace === namespace);
  if (declared.length === 0) return;
  const present = await listVolumes(api, 'volumes in use');
  const held = present.find((one) => one.claimed && one.plugin !== ebs.pluginId && declared.some(same(one)));
  if (!held) return;
  throw refusal(
    held,
    `is in use under the plugin ${held.plugin}`,
    'Stop the jobs that use it and apply again, or keep the pluginId.',
  );
}

export async function createVolumes(
  api: ServerApi,
  ledger: Ledger,
  ebs: EbsSettings,
  pluginHealthy: () => Promise<void>,
): Promise<void> {
  if (Object.keys(ebs.volumes).length === 0) return;
  const { session } = api;
  const present = await listVolumes(api, 'list volumes');
  for (const [id, settings] of Object.entries(ebs.volumes)) {
    const scoped = { namespace: settings.namespace, id };
    const found = present.find(same(scoped));
    const known = ledger.volumes.find(same(scoped));
    if (found && !known)
      throw refusal(scoped, 'exists, and is not from the cluster file', 'Give the volume another name.');
    const zone =
      known && (known.made || found || !settings.zone) ? known.zone : chooseZone(session, scoped, settings.zone);
    const entry: LedgerVolume = { ...known, ...scoped, zone, retain: settings.retain };
    checkChange(entry, settings);
    ledger.volumes = [...ledger.volumes.filter((other) => other !== known), entry];
    await ledger.save();
    if (found?.plugin === ebs.pluginId && entry.made?.size === settings.size) continue;

    await pluginHealthy();
    // Deregistering keeps the EBS volume, and creating it under the same name finds it again, at its present size.
    const moves = found !== undefined && found.plugin !== ebs.pluginId;
    const sizes = new Set([...(entry.made && (moves || !found) ? [entry.made.size] : []), settings.size]);
    const answers = await api.sendSurely(`create volume ${id}`, [
      ...(moves
        ? [{ what: 'leave its old plugin', method: 'DELETE', path: pathOf('volume/csi', entry) } as const]
        : []),
      ...[...sizes].map((size) => creation(session, ebs, entry, { ...settings, size })),
    ]);
    const failed = answers.find((answer) => !succeeded(answer));
    if (failed)
      throw refusal(
        entry,
        `could not ${failed.what}: ${reasonIn(failed)}`,
        'Correct what the reason names, and apply again.',
      );
    entry.made = { size: settings.size, parameters: fixedPart(settings) };
    await ledger.save();
    await session.report(`The CSI volume ${nameOf(entry)} has ${settings.size} GiB in ${entry.zone}`);
  }
}

/** A volume that has left the file stays as it is, unless it had `retain: false`. */
export async function deleteDroppedVolumes(
  api: ServerApi,
  ledger: Ledger,
  ebs: EbsSettings | undefined,
): Promise<void> {
  const dropped = ledger.volumes.filter(
    ({ id, namespace, retain }) => !retain && ebs?.volumes[id]?.namespace !== namespace,
  );
  for (const volume of dropped) {
    await api.session.poll(`nomad: delete volume ${nameOf(volume)}`, 180, async () => {
      const found = (await listVolumes(api, 'dropped volumes')).find(same(volume));
      const hint = 'Stop the jobs that use it, and apply again.';
      if (found?.claimed) return new NotYet(refusal(volume, 'cannot be deleted while it is in use', hint).failure);
      if (!found) return true;
      const path = pathOf('volume/csi', volume, '/delete');
      const [answer] = await api.send('delete volume', [{ what: 'delete a volume', method: 'DELETE', path }]);
      if (!answer || succeeded(answer)) return true;
      return new NotYet(refusal(volume, `could not be deleted: ${reasonIn(answer)}`, hint).failure);
    });
    ledger.volumes = ledger.volumes.filter((other) => other !== volume);
    await ledger.save();
    await api.session.report(`Deleted the CSI volume ${nameOf(volume)}`);
  }
}
