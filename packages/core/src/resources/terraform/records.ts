import type { ResourceRecordSet } from '../../aws/route53.ts';
import type { Imported } from '../../model/release.ts';
import { imported } from './imported.ts';

export function recordImport(zone_id: string, set: ResourceRecordSet): Imported {
  const { Type: type, TTL: ttl, ResourceRecords, AliasTarget: alias } = set;
  const name = (set.Name ?? '').replace('\\052', '*').replace(/\.$/, '');
  // The provider puts the quotes around a text itself.
  const records = ResourceRecords?.map(({ Value }) => Value?.replace(/^"(.*)"$/, '$1'));
  const target = alias && {
    name: alias.DNSName?.replace(/\.$/, ''),
    zone_id: alias.HostedZoneId,
    evaluate_target_health: alias.EvaluateTargetHealth,
  };
  return imported(
    'aws_route53_record',
    name,
    `${zone_id}_${name}_${type}`,
    { zone_id, name, type, ...(!alias && { ttl, records }) },
    target && { blocks: { alias: [target] } },
  );
}
