import type { EditedNode } from '../model/change-rules.ts';
import type { GroupPlacement } from '../model/pins.ts';
import type { NodeRecord } from '../model/records.ts';
import type { GroupSpec } from '../model/spec.ts';
import { surgeLimit } from './budget.ts';

type Sized = Pick<EditedNode, 'record' | 'is' | 'placement'>;

export const hasWrongType = (record: NodeRecord, group: GroupSpec): boolean =>
  !group.instanceType.includes(record.instanceType ?? '');

/** Lists the group's types that a node's zone offers, best first. */
export const typesFor = ({ zone = '' }: NodeRecord, placement: GroupPlacement | undefined): string[] =>
  placement?.instanceTypes.flatMap(({ name, zones }) => (zones.includes(zone) ? name : [])) ?? [];

/** A machine with no roles has nothing that would move its data off the root disk, unless its group expects to lose it. */
const keepsRootDisk = ({ record, is }: Sized): boolean =>
  is.roles.length === 0 && record.readyWith !== undefined && !is.disposable && !surgeLimit(is, is.count);

/** Says why a stop and a start cannot give a machine that is worth keeping its new type. */
export function whyNoResize(node: Sized): string | undefined {
  const { record, is, placement } = node;
  if (!hasWrongType(record, is) || !keepsRootDisk(node)) return undefined;
  const former = placement?.formerTypes?.find(({ name }) => name === record.instanceType);
  if (is.spot) return 'EC2 cannot change the type of a spot instance';
  if (!former) return `its type, ${record.instanceType}, is not from the file`;
  if (former.architecture !== placement?.image.architecture) return 'the new type has another architecture';
  if (former.hasInstanceStore) return `a stop would erase the instance store of ${former.name}`;
  return typesFor(record, placement).length === 0 ? `${record.zone} does not offer the new type` : undefined;
}

/** Tests whether a node gets its new type by a stop and a start. */
export const isResized = (node: Sized): boolean =>
  hasWrongType(node.record, node.is) && keepsRootDisk(node) && !whyNoResize(node);

export const RESIZED = 'instanceType changed, so it is stopped and started';

export const resizeReason = ({ publicIp }: NodeRecord, { elasticIp }: GroupSpec): string =>
  `${RESIZED}${publicIp && !elasticIp ? ', and gets another public address' : ''}`;
