import { required } from '../../../errors.ts';
import type { Cluster } from '../../../model/cluster.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import { ServerApi } from '../../hashicorp/api.ts';
import type { WorkloadVolumes } from '../../kit/workloads.ts';
import { NOMAD } from '../agent.ts';
import { openLedger, same, type Scoped } from '../ledger.ts';
import { runsPlugin } from './check.ts';
import { chooseZone, createVolumes, fixedPart, tagsOf, zonesOf } from './create-volumes.ts';
import { DRIVER_TAG } from './rights.ts';
import type { CsiVolume } from './settings.ts';
import { describeVolume, ebsName } from './volumes.ts';

function declaredIn(spec: ClusterSpec, id: string): [Scoped, CsiVolume] {
  const settings = required(spec.nomad.csi.ebs?.volumes[id], `the CSI volume ${id}`);
  return [{ namespace: settings.namespace, id }, settings];
}

/** A volume stays in its zone for as long as a client is there. */
function zoneFor(cluster: Cluster, id: string, last: string | undefined): string {
  const [scoped, { zone }] = declaredIn(cluster.spec, id);
  return chooseZone(cluster, scoped, zone ?? zonesOf(cluster).find((one) => one === last));
}

export const csiVolumes: WorkloadVolumes = {
  nameTag: 'CSIVolumeName',
  isMountedOn: (group, spec) => runsPlugin(spec)(group),
  describe: describeVolume,
  declared: (spec) =>
    Object.entries(spec.nomad.csi.ebs?.volumes ?? {}).map(([name, volume]) => ({
      ...volume,
      name,
      path: ['nomad', 'csi', 'ebs', 'volumes', name],
    })),
  idsOf: async (records) =>
    Object.fromEntries((await openLedger(records)).volumes.map(({ id, made }) => [id, made?.volumeId])),
  tagFor: ({ cluster: name, clusterId: id }, spec, volume) => ebsName({ name, id }, declaredIn(spec, volume)[0]),

  async placeFor(cluster, name, records) {
    const known = (await openLedger(records)).volumes.find(same(declaredIn(cluster.spec, name)[0]));
    return { zone: zoneFor(cluster, name, known?.zone), tags: DRIVER_TAG };
  },

  async assign(cluster, name, records, { volumeId, zone, size }) {
    const [[scoped, settings], ledger] = [declaredIn(cluster.spec, name), await openLedger(records)];
    const known = ledger.volumes.find(same(scoped));
    const made = { volumeId, size: Math.min(size, settings.size), parameters: fixedPart(settings) };
    const entry = { tags: tagsOf(cluster), retain: settings.retain, ...known, ...scoped, zone, made, swapping: true };
    ledger.volumes = [...ledger.volumes.filter((other) => other !== known), entry];
    await ledger.save();
  },

  async swap(session, name) {
    const ebs = required(session.spec.nomad.csi.ebs, 'the CSI plugin');
    const volumes = { [name]: declaredIn(session.spec, name)[1] };
    await createVolumes(new ServerApi(session, NOMAD), await openLedger(session), { ...ebs, volumes }, () =>
      Promise.resolve(),
    );
  },
};
