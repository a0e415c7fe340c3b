import * as z from 'zod';
import type { Clock } from '../../clock.ts';
import type { Pins } from '../../model/pins.ts';
import type { Progress } from '../../model/progress.ts';
import type { NodeRecord } from '../../model/records.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { membershipsOf, type Membership } from '../../plan/target-groups.ts';
import { softwareRecords } from '../../state/software-records.ts';
import type { Store } from '../../state/store.ts';
import type { Owner } from '../../tags.ts';
import { forEach } from '../eventual-consistency.ts';
import { missingFrom, register, targetsIn, type Target, type TargetCalls } from './target-health.ts';

/** What it takes to move a cluster's nodes in and out of target groups. A step's context has all of it. */
export interface TargetContext {
  readonly elb: TargetCalls;
  readonly clock: Clock;
  readonly store: Store;
  readonly owner: Pick<Owner, 'clusterId'>;
  readonly spec: ClusterSpec;
  readonly pins: Pins;
  readonly progress: Progress;
}

type Recorder = Pick<TargetContext, 'store' | 'owner'>;

const RECORD = 'target-groups';
const recordsOf = ({ store, owner }: Recorder) => softwareRecords(store, owner.clusterId, 'drover');

/** The user's target groups that may hold some of the nodes. Each is recorded first, so no later file can lose track of it. */
export const usersTargetGroups = async (context: Recorder): Promise<string[]> =>
  (await recordsOf(context).recall(RECORD, z.array(z.string()))) ?? [];

export const recordTargetGroups = (context: Recorder, arns: readonly string[]): Promise<void> =>
  recordsOf(context).record(RECORD, arns);

export const ownTargetGroups = ({ exposed = {} }: Pins): string[] =>
  Object.values(exposed).flatMap(({ targetGroups = {} }) => Object.values(targetGroups));

export const targetsFor = ({ groups, port }: Membership, nodes: readonly NodeRecord[]): (Target & { node: string })[] =>
  nodes.flatMap(({ name, group, instanceId }) =>
    instanceId && groups.includes(group) ? { Id: instanceId, Port: port, node: name } : [],
  );

/** Adds running nodes to the target groups of their groups. One that is there already stays as it is. */
export async function registerNodes(context: TargetContext, nodes: readonly NodeRecord[]): Promise<void> {
  const memberships = membershipsOf(context.spec, context.pins);
  const users = memberships.flatMap(({ arn, own }) => (own ? [] : arn));
  const recorded = users.length > 0 ? await usersTargetGroups(context) : [];
  const added = users.filter((arn) => !recorded.includes(arn));
  if (added.length > 0) await recordTargetGroups(context, [...recorded, ...added]);
  await forEach(memberships, async (membership) => {
    const found = await targetsIn(context.elb, membership.arn);
    if (found) await register(context, membership.arn, missingFrom(found, targetsFor(membership, nodes)));
  });
}
