import type { Elb } from '../../aws/elb.ts';
import { AwsError, tolerate } from '../../aws/errors.ts';
import { batchesOf } from '../../batches.ts';
import type { Clock } from '../../clock.ts';
import { TransientError } from '../../errors.ts';
import { change } from '../eventual-consistency.ts';

export type TargetCalls = Pick<Elb, 'DescribeTargetHealth' | 'RegisterTargets' | 'DeregisterTargets'>;

export interface Target {
  readonly Id: string;
  readonly Port?: number;
}

export interface TargetState extends Target {
  readonly state?: string;
  /** The balancer's own code and words for that state. */
  readonly reason: string;
}

const TARGETS_PER_CALL = 200;

/** Network load balancers also have the state `unhealthy.draining`. */
export const isDraining = ({ state = '' }: TargetState): boolean => state.endsWith('draining');

/** A target group of the user's may have its checks switched off, or be behind no balancer yet. */
export const cannotBeChecked = ({ reason }: TargetState): boolean =>
  reason.startsWith('Target.HealthCheckDisabled') || /^Target\.NotInUse: Target group/.test(reason);

/** Undefined for a target group that no longer exists. */
export async function targetsIn(
  elb: Pick<Elb, 'DescribeTargetHealth'>,
  TargetGroupArn: string,
): Promise<TargetState[] | undefined> {
  const listed = await tolerate(elb.DescribeTargetHealth({ TargetGroupArn }), 'not-found');
  return (
    listed &&
    (listed.TargetHealthDescriptions ?? []).map(({ Target, TargetHealth }) => ({
      Id: Target?.Id ?? '',
      Port: Target?.Port,
      state: TargetHealth?.State,
      reason: [TargetHealth?.Reason, TargetHealth?.Description].filter(Boolean).join(': '),
    }))
  );
}

/** A wanted target without a port is met by one on any. */
export const matches = (found: Target, { Id, Port = found.Port }: Target): boolean =>
  found.Id === Id && found.Port === Port;

export const missingFrom = <T extends Target>(found: readonly TargetState[], wanted: readonly T[]): T[] =>
  wanted.filter((target) => !found.some((one) => matches(one, target) && !isDraining(one)));

const inCalls = (targets: readonly Target[]): Target[][] =>
  batchesOf(
    TARGETS_PER_CALL,
    targets.map(({ Id, Port }) => ({ Id, Port })),
  );

export async function register(
  deps: { readonly elb: TargetCalls; readonly clock: Clock },
  TargetGroupArn: string,
  targets: readonly Target[],
): Promise<void> {
  for (const Targets of inCalls(targets))
    await change(deps, () => deps.elb.RegisterTargets({ TargetGroupArn, Targets }));
}

export async function deregister(
  elb: Pick<Elb, 'DeregisterTargets'>,
  TargetGroupArn: string,
  targets: readonly TargetState[],
): Promise<void> {
  for (const Targets of inCalls(targets.filter((target) => !isDraining(target)))) {
    await elb.DeregisterTargets({ TargetGroupArn, Targets }).catch((error: unknown) => {
      // AWS drops a terminated instance by itself, so the listing may be out of date.
      const isStale = error instanceof AwsError && error.code.startsWith('InvalidTarget');
      throw isStale ? new TransientError(error.message, { cause: error }) : error;
    });
  }
}
