import { deviceSlot } from '../cluster-file/fill.ts';
import { DroverError } from '../errors.ts';
import type { KeptVolume, VolumeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { candidatesFor, CHOOSE_BY_ID, listCandidates, type Kept } from './adoption.ts';
import type { Situation } from './situation.ts';
import { isSameDisk, stillFits, volumeLabel, wantedVolumes, type WantedNode } from './wanted.ts';

const DEVICES = [...'fghijklmnopqrstuvwxyz'].map((letter) => `/dev/sd${letter}`);

/** The plan has refused several candidates already, so this throws only for one that has come up since. */
function keptFor(spec: ClusterSpec, node: WantedNode, wanted: VolumeRecord, kept: Kept): KeptVolume | undefined {
  if (wanted.volumeId) return kept.volumes.find(({ volumeId }) => volumeId === wanted.volumeId);
  const candidates = candidatesFor(spec, node, wanted, kept);
  if (candidates.length < 2) return candidates[0];
  const message = `${volumeLabel(wanted)} could be any of ${listCandidates(candidates)}.`;
  throw new DroverError({ code: 'VOLUME_AMBIGUOUS', node: node.name, message, hint: CHOOSE_BY_ID });
}

function takenBack(fresh: VolumeRecord, old: KeptVolume): VolumeRecord {
  const { origin, volumeId, zone, size, formatted, madeFrom, inUseSince } = old;
  const isRenamed = old.node !== fresh.node || !isSameDisk(old, fresh);
  const former = isRenamed ? { node: old.node, name: old.name } : old.former;
  const lastMount = old.mount ?? old.lastMount;
  return { ...fresh, origin, volumeId, zone, size, formatted, madeFrom, inUseSince, former, lastMount };
}

/** The records that a node's volumes should have now. One that exists keeps its device, and new ones go around it. */
export function volumeRecords(
  { spec, volumesOf }: Pick<Situation, 'spec' | 'volumesOf'>,
  node: WantedNode,
  kept: Kept,
): VolumeRecord[] {
  const recorded = volumesOf(node.name);
  const taken = new Set(recorded.filter(({ volumeId }) => volumeId).map(({ device }) => deviceSlot(device)));
  const freeDevice = (wish: string): string => {
    const device = wish && [wish, ...DEVICES].find((one) => !taken.has(deviceSlot(one)));
    taken.add(deviceSlot(device ?? wish));
    return device ?? wish;
  };
  return wantedVolumes(spec, node).map((wanted) => {
    const known = recorded.find((volume) => stillFits(volume, wanted));
    // A surge node goes with no consent, so a kept volume that it has taken into use stays a kept one.
    const retain = wanted.retain || (node.surge === true && known?.retain !== false);
    if (known?.volumeId) return { ...known, retain, device: known.device || freeDevice(wanted.device) };
    const fresh = { ...wanted, device: freeDevice(wanted.device), generation: known?.generation ?? 0 };
    if (known?.snapshot) return { ...fresh, origin: 'snapshot', snapshot: known.snapshot, size: known.size };
    const old = keptFor(spec, node, wanted, kept);
    return old ? { ...takenBack(fresh, old), retain: wanted.retain || node.surge === true } : fresh;
  });
}
