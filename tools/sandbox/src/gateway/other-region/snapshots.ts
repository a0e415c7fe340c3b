import { randomUUID } from 'node:crypto';
import { OTHER_REGION, REGION } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import type { Ec2 } from '../ec2/model.ts';
import { needOn, needsOf, needsToCreate } from '../ec2/permissions.ts';
import { copySnapshot, snapshotActions } from '../ec2/snapshots.ts';
import type { Guard } from '../iam/guard.ts';
import type { Need } from '../iam/needs.ts';
import { Params } from '../params.ts';
import type { ServiceHandler } from '../types.ts';
import { formOf, xmlReply } from '../wire.ts';

const moved = (need: Need): Need => ({ ...need, resource: need.resource.replace(REGION, OTHER_REGION) });

/** Serves EC2 in the other region, which has nothing but `snapshots`. */
export function snapshotsThere(home: Ec2, snapshots: Ec2['snapshots'], guard: Guard): ServiceHandler {
  const there: Ec2 = { ...home, snapshots, lag: undefined };
  const { DescribeSnapshots, DeleteSnapshot } = snapshotActions(there);
  const actions = { DescribeSnapshots, DeleteSnapshot, CopySnapshot: copySnapshot(home, there) };

  async function needs(action: string, params: Params): Promise<Need[]> {
    if (action !== 'CopySnapshot') return (await needsOf(there, action, params)).map(moved);
    const source = await needOn(home, action, params.required('SourceSnapshotId'));
    return [source, ...needsToCreate(action, 'snapshot', params).map(moved)];
  }

  return async (request) => {
    const { action } = request;
    const own = Object.hasOwn(actions, action) ? actions[action as keyof typeof actions] : undefined;
    if (!own) throw new AwsError('InvalidAction', `In ${OTHER_REGION} the sandbox has only snapshots.`);
    const params = Params.from(formOf(request));
    await guard.check(request, () => needs(action, params));
    const output = await own({ params, authorize: (more) => guard.check(request, more) });
    return xmlReply(`${action}Response`, { requestId: randomUUID(), ...output });
  };
}
