import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../model/change.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import type { CsiVolume } from './csi/settings.ts';
import { nameOf } from './ledger.ts';
import { sourceOf, type NomadSettings } from './settings.ts';

type Items<T> = (settings: NomadSettings) => [name: string, item: T][];

const jobs: Items<object> = (settings) => {
  const seen = new Map<string, number>();
  return settings.jobs.map((job, index) => {
    const source = sourceOf(job, index);
    const times = (seen.get(source) ?? 0) + 1;
    seen.set(source, times);
    return [times > 1 ? `${source} (${times})` : source, job];
  });
};

const plugin: Items<{ deregisterOnDestroy: boolean }> = ({ csi }) => {
  if (!csi.ebs) return [];
  const { volumes, ...rest } = csi.ebs;
  return [['ebs', rest]];
};

const volumes: Items<CsiVolume> = ({ csi }) =>
  Object.entries(csi.ebs?.volumes ?? {}).map(([id, volume]) => [nameOf({ namespace: volume.namespace, id }), volume]);

export function planWorkloads(applied: ClusterSpec | undefined, wanted: ClusterSpec): Change[] {
  function compare<T extends object>(
    kind: string,
    items: Items<T>,
    removal: (item: T) => Pick<Change, 'reason' | 'losesData' | 'needs'>,
  ): Change[] {
    const before = new Map(applied ? items(applied.nomad) : []);
    const after = new Map(items(wanted.nomad));
    const changes: Change[] = [];
    for (const [name, item] of after) {
      const old = before.get(name);
      if (!old) changes.push({ action: 'create', kind, name, reason: 'it is new in the file' });
      else if (!isDeepStrictEqual(old, item)) {
        const fields = Object.keys({ ...old, ...item }).filter(
          (key) => !isDeepStrictEqual(old[key as keyof T], item[key as keyof T]),
        );
        changes.push({ action: 'update', kind, name, reason: `${fields.join(', ')} changed` });
      }
    }
    for (const [name, item] of before)
      if (!after.has(name)) changes.push({ action: 'remove', kind, name, ...removal(item) });
    return changes;
  }
  const left = (outcome: string): { reason: string } => ({ reason: `it has left the file, and ${outcome}` });
  return [
    ...compare(
      'namespace',
      (settings) => Object.entries(settings.namespaces),
      () => left('stays in Nomad'),
    ),
    ...compare(
      'node pool',
      (settings) => Object.entries(settings.nodePools),
      () => left('stays in Nomad'),
    ),
    ...compare('CSI plugin', plugin, (ebs) =>
      left(ebs.deregisterOnDestroy ? 'its jobs are stopped' : 'its jobs are left alone'),
    ),
    ...compare('CSI volume', volumes, ({ retain }) =>
      retain || !wanted.nomad.csi.ebs
        ? left('is kept')
        : { ...left('is deleted'), losesData: true, needs: ['delete-volumes'] },
    ),
    ...compare('job', jobs, () => left('is stopped')),
  ];
}
