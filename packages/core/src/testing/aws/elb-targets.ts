import { fail, type Backend } from './backend.ts';

const FIRST_CHECK_MS = 25_000;
const DEFAULT_DELAY_SECONDS = 300;

/** A target group's `targets` are `{ Id, Port }`, with the times of their registration and of the end of their drain. */
export function elbTargets({ store, clock }: Backend) {
  const get = (arn: string) => store.all.get(arn) ?? fail('TargetGroupNotFoundException');
  /** A test replaces `passes` to decide which targets pass their health checks. */
  const health = { passes: (target: { Id: string; Port: number }) => Boolean(target) };
  const listed = (group) => (group.targets = group.targets.filter(({ until = Infinity }) => until > clock.now()));
  const sameAs =
    (group, { Id, Port = group.Port }) =>
    (one) =>
      one.Id === Id && one.Port === Port;
  const registeredAt = new WeakMap();

  function healthOf(target) {
    if (target.until) return { State: 'draining', Reason: 'Target.DeregistrationInProgress' };
    if (clock.now() < registeredAt.get(target) + FIRST_CHECK_MS) return { State: 'initial' };
    if (health.passes(target)) return { State: 'healthy' };
    return { State: 'unhealthy', Reason: 'Target.FailedHealthChecks', Description: 'Health checks failed' };
  }

  const calls = {
    DescribeTargetHealth: ({ TargetGroupArn }) => ({
      TargetHealthDescriptions: listed(get(TargetGroupArn)).map((one) => ({
        Target: { Id: one.Id, Port: one.Port },
        TargetHealth: healthOf(one),
      })),
    }),
    RegisterTargets({ TargetGroupArn, Targets }) {
      const group = get(TargetGroupArn);
      for (const { Id, Port = group.Port } of Targets) {
        const [target, isSame] = [{ Id, Port }, sameAs(group, { Id, Port })];
        if (group.targets.some((one) => isSame(one) && !one.until)) continue;
        registeredAt.set(target, clock.now());
        group.targets = [...group.targets.filter((one) => !isSame(one)), target];
      }
    },
    DeregisterTargets({ TargetGroupArn, Targets }) {
      const group = get(TargetGroupArn);
      const delay = group.Attributes?.find(({ Key }) => Key === 'deregistration_delay.timeout_seconds')?.Value;
      const found = Targets.map((one) => listed(group).find(sameAs(group, one)) ?? fail('InvalidTargetException'));
      for (const target of found) target.until ??= clock.now() + (delay ?? DEFAULT_DELAY_SECONDS) * 1000;
    },
  };
  /** The instances that a target group still sends new or open connections to. */
  const instancesIn = (arn: string): string[] => listed(get(arn)).map(({ Id }) => Id);
  return { calls, health, instancesIn };
}
