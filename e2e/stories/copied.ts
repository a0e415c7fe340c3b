import { COPIED } from '../faults/copied.ts';
import { live } from '../faults/life.ts';
import { UPKEEP_KINDS } from '../faults/upkeep-kinds.ts';

/** Takes a kind of the sweep through a copy and its restore, with no faults. */
function throughCopy(name: string) {
  const kind = UPKEEP_KINDS.find((one) => one.name === name)!;
  const file = (scaled: boolean) => ({ ...COPIED.file(scaled), ...kind.file(scaled) });
  return live({ ...kind, furnish: COPIED.furnish, file }, COPIED.stages!, () => ({}));
}

// A restored cluster has another id, which both Nomad's volumes and Rancher's objects carry.
export const startParts = () => ({
  "CSI volumes come back from their snapshots' copies": () => throughCopy('upkeep-csi'),
  'Rancher takes up its Kubernetes cluster, with its etcd': () => throughCopy('upkeep-rancher'),
});
