import * as z from 'zod';
import { DroverError } from '../../../errors.ts';
import type { Cluster } from '../../../model/cluster.ts';
import { NotYet } from '../../../model/progress.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import { reasonIn, type ServerApi } from '../../hashicorp/api.ts';
import { succeeded } from '../../kit/http.ts';
import { nameOf, pathOf, same, type Ledger, type Scoped } from '../ledger.ts';
import { pluginJobName, type EbsSettings } from './settings.ts';

const stubs = z.array(
  z.object({
    ID: z.string(),
    Namespace: z.string(),
    PluginID: z.string(),
    ExternalID: z.string().default(''),
    CurrentReaders: z.number().default(0),
    CurrentWriters: z.number().default(0),
  }),
);

export interface PresentVolume extends Scoped {
  readonly plugin: string;
  readonly volumeId: string;
  readonly claimed: boolean;
}

export async function listVolumes(api: ServerApi, label: string): Promise<PresentVolume[]> {
  const [answer] = await api.sendWithRetry(label, [
    { what: 'list its volumes', path: '/v1/volumes?type=csi&namespace=*' },
  ]);
  return api.read(answer, stubs).map((stub) => ({
    namespace: stub.Namespace,
    id: stub.ID,
    plugin: stub.PluginID,
    volumeId: stub.ExternalID,
    claimed: stub.CurrentReaders + stub.CurrentWriters > 0,
  }));
}

/** The driver finds a volume again by this name, across the whole account. */
export const ebsName = (cluster: Pick<Cluster, 'name' | 'id'>, { namespace, id }: Scoped): string =>
  `${cluster.name}.${cluster.id}.${namespace}.${id}`;

/** Reads an `ebsName`. Any other name is one that a user gave. */
export function describeVolume(spec: ClusterSpec, tagValue: string): { name: string; retain: boolean } {
  const [cluster, , namespace, id, ...more] = tagValue.split('.');
  if (cluster !== spec.name || !namespace || !id || more.length > 0) return { name: tagValue, retain: true };
  const declared = spec.nomad.csi.ebs?.volumes[id];
  return { name: nameOf({ namespace, id }), retain: declared?.namespace === namespace ? declared.retain : true };
}

export const refusal = (volume: Scoped, message: string, hint: string): DroverError =>
  new DroverError({ code: 'CSI_VOLUME_FAILED', message: `The CSI volume ${nameOf(volume)} ${message}`, hint });

/**
 * This check runs before the plugin changes, because a volume in use can neither move to a new plugin id nor lose the
 * old one.
 */
export async function checkVolumesCanMove(api: ServerApi, ledger: Ledger, ebs: EbsSettings): Promise<void> {
  const oldId = ledger.plugin?.id;
  if (oldId === undefined || oldId === ebs.pluginId) return;
  const keepsName = ledger.jobs.some(({ role, id }) => role !== 'job' && id === pluginJobName(ebs, role));
  const oldPluginEnds = ebs.deregisterOnIdChange || keepsName;
  const held = (await listVolumes(api, 'volumes in use')).find(
    ({ claimed, plugin, id, namespace }) =>
      claimed && plugin === oldId && (oldPluginEnds || ebs.volumes[id]?.namespace === namespace),
  );
  if (!held) return;
  throw refusal(
    held,
    `is in use under the plugin ${held.plugin}`,
    'Stop the jobs that use it and apply again, or keep the pluginId.',
  );
}

/** A volume that has left the file stays as it is, unless it had `retain: false` and the plugin stays. */
export async function deleteDroppedVolumes(
  api: ServerApi,
  ledger: Ledger,
  ebs: EbsSettings | undefined,
): Promise<void> {
  const dropped = ledger.volumes.filter(
    ({ id, namespace, retain }) => !retain && ebs?.volumes[id]?.namespace !== namespace,
  );
  for (const volume of dropped) {
    // The plan cannot show a volume that only a failed apply had, so consent is checked here too.
    if (!ebs || api.session.mayLoseData === false) {
      const why = ebs ? 'the apply had no --delete-volumes' : 'only the plugin could have deleted it';
      volume.retain = true;
      await ledger.save();
      await api.session.report(`Kept the CSI volume ${nameOf(volume)}, as ${why}`);
      continue;
    }
    await api.session.poll(`nomad: delete volume ${nameOf(volume)}`, 180, async () => {
      const found = (await listVolumes(api, 'dropped volumes')).find(same(volume));
      const hint = 'Stop the jobs that use it, and apply again.';
      if (found?.claimed) return new NotYet(refusal(volume, 'cannot be deleted while it is in use', hint).failure);
      if (!found) return true;
      // The controller may delete none of the file's volumes, as it cannot know which of them the file retains.
      if (!(await api.session.deleteVolume(volume.made?.volumeId ?? found.volumeId)))
        return new NotYet(refusal(volume, 'cannot be deleted while it is attached', hint).failure);
      const path = pathOf('volume/csi', volume);
      const [answer] = await api.send('delete volume', [{ what: 'deregister a volume', method: 'DELETE', path }]);
      if (!answer || succeeded(answer)) return true;
      return new NotYet(refusal(volume, `could not be deleted: ${reasonIn(answer)}`, hint).failure);
    });
    ledger.volumes = ledger.volumes.filter((other) => other !== volume);
    await ledger.save();
    await api.session.report(`Deleted the CSI volume ${nameOf(volume)}`);
  }
}
