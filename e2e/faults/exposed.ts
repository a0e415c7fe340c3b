import { addCertificate, addTargetGroup, addZone, WEB } from '@drover/core/testing';
import assert from 'node:assert/strict';
import { liveInstances } from '@drover/sandbox/gateway/ec2/model';
import type { Kind } from './kinds.ts';
import type { Drover } from './rig/drover.ts';

const THEIRS = { Id: 'i-theirs', Port: 80 };

/** What the user has made. The ids are the same in every account. */
let made: { certificate: string; hostedZone: string; targetGroup: string };

export const EXPOSED: Kind = {
  name: 'exposed',
  replaced: 'web-1',
  seeds: 2,
  furnish({ aws }) {
    const targetGroup = addTargetGroup(aws, { targets: [{ ...THEIRS }] });
    made = { targetGroup, certificate: addCertificate(aws, 'example.com'), hostedZone: addZone(aws, 'example.com') };
  },
  file(scaled) {
    const { targetGroup, ...named } = made;
    const web = { ...WEB, ...named, port: 443, hostname: 'example.com', drainTimeout: 20 };
    const expose = scaled ? { web: { ...web, targetPort: 8081 } } : { web, admin: { port: 9000, drainTimeout: 20 } };
    return { groups: { web: { count: scaled ? 2 : 3, expose, targetGroups: [targetGroup] } } };
  },
};

/** Every target group of the kind `exposed` has each node, and besides only what the user had in it. */
export function judgeTargets({ aws, ec2, cutOff }: Drover) {
  assert.deepEqual(cutOff, [], `Instances were ended before they had drained: ${cutOff}`);
  const nodes = liveInstances(ec2).map(({ id }) => id);
  for (const { id, Name, targets } of aws.store
    .of('tg')
    .filter(({ Name, Tags }) => !Name || /"exposed\//.test(JSON.stringify(Tags)))) {
    const listed = targets.filter(({ until }) => !until).map(({ Id }) => Id);
    assert.deepEqual(
      listed.sort(),
      [...nodes, ...(Name ? [] : [THEIRS.Id])].sort(),
      `The targets of ${id} are ${listed}`,
    );
  }
}
