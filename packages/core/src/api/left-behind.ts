import type { Change } from '../model/change.ts';
import type { VolumeRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { groupIn, volumeLabel, wantedNodes } from '../plan/wanted.ts';
import type { Origin } from '../resources/ec2/workload-volumes.ts';

interface Sources {
  readonly spec: ClusterSpec;
  readonly volumes: readonly VolumeRecord[];
  readonly origins: readonly Origin[];
}

/** A copy's volumes are not in its files. One that is backed up, and has no snapshot here, is blank only by consent. */
export function withDataLeftBehind(changes: readonly Change[], { spec, volumes, origins }: Sources): Change[] {
  const groups = new Map(wantedNodes(spec).map(({ name, group }) => [name, groupIn(spec, group)]));
  const blank = new Set([
    ...volumes
      .filter(({ node, name, volumeId, snapshot }) => groups.get(node)?.volumes[name]?.backup && !volumeId && !snapshot)
      .map(volumeLabel),
    ...origins.flatMap(({ volume, found, snapshot }) => (volume.backup && !found && !snapshot ? volume.name : [])),
  ]);
  const reason = 'BLANK: this account has no snapshot of it in this region that the cluster may use';
  return changes.map((change) =>
    change.kind.endsWith('volume') && blank.has(change.name)
      ? { ...change, reason, losesData: true, needs: ['delete-volumes'] }
      : change,
  );
}
