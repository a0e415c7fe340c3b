import type { Refused } from '../../model/change-rules.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { groupsWhere } from '../kit/groups.ts';
import type { Release } from '../kit/release.ts';
import { atLeast } from '../kit/versions.ts';
import { CNI } from './bridge.ts';
import { isNomadServer } from './roles.ts';

function defect(version: string, spec: ClusterSpec): Refused {
  const { ebs } = spec.nomad.csi;
  if (ebs && !atLeast(version, '1.9.4'))
    return { message: "places no job on the EBS driver's volumes", hint: 'Use 1.9.4 or later.' };
  if (ebs && version === '2.0.1')
    return { message: "denies the EBS driver's jobs their node pool", hint: 'Use 2.0.2 or later.' };
  if (!atLeast(version, '1.9.0') && groupsWhere(spec, isNomadServer).length > 0)
    return { message: 'leaves the keys to its Variables out of every backup', hint: 'Use 1.9.0 or later.' };
  return undefined;
}

export const nomadRelease: Release = {
  defaultVersion: '2.0.5',
  requested: (spec) => spec.nomad.version,
  upgradePath: { seriesAtOnce: 2, lastMinors: { 1: 11 } },
  defect,
  addons: [CNI],
};
