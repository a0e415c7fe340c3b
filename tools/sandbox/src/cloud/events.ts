import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { ACCOUNT, arnOf, REGION } from '../gateway/account.ts';
import { THROTTLED, type Lambdas } from './lambda/lambdas.ts';
import type { Queues } from './sqs/queues.ts';

export interface Pattern {
  readonly [field: string]: readonly unknown[] | Pattern;
}

export interface Rule {
  readonly ScheduleExpression?: string;
  readonly State?: string;
  readonly EventPattern?: Pattern;
  readonly Targets: readonly { readonly Arn: string; readonly RoleArn?: string; readonly Input?: string }[];
}

export interface AwsEvent {
  readonly source: string;
  readonly 'detail-type': string;
  readonly detail: object;
}

/** A stand-in for EventBridge's default bus: rates, patterns of values and prefixes, and targets in Lambda and SQS. */
export interface Events {
  /** Replaces an earlier definition. */
  define(arn: string, rule: Rule): void;
  remove(arn: string): void;
  /** Returns false if there is no such rule. */
  setState(arn: string, state: 'ENABLED' | 'DISABLED'): boolean;
  /** Returns a function that takes the permission back. */
  permit(functionArn: string, ruleArn: string): () => void;
  /** Resolves once the functions have run and the queues hold the event, and rejects if one of them failed. */
  publish(event: AwsEvent): Promise<void>;
  fireSchedules(): Promise<void>;
  close(): void;
}

const SCHEDULED: AwsEvent = { source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} };

const fits = (wanted: unknown, found: unknown): boolean =>
  wanted instanceof Object && 'prefix' in wanted ? String(found).startsWith(String(wanted.prefix)) : wanted === found;

export const matches = (pattern: Pattern, value: unknown): boolean =>
  Object.entries(pattern).every(([field, wanted]) => {
    const found = (value as Record<string, unknown> | undefined)?.[field];
    return Array.isArray(wanted) ? wanted.some((one) => fits(one, found)) : matches(wanted as Pattern, found);
  });

function minutesIn(expression: string): number {
  const [, count, plural] = /^rate\((\d+) minute(s?)\)$/.exec(expression) ?? [];
  if (count && (count === '1') !== (plural === 's')) return Number(count);
  throw new Error(`The sandbox supports only rates in minutes, not ${expression}.`);
}

/** Without `timers`, schedules fire only when they are told to. */
export function createEvents({ lambdas, queues }: { lambdas: Lambdas; queues: Queues }, timers: boolean): Events {
  const rules = new Map<string, Rule>();
  const permissions = new Set<{ functionArn: string; ruleArn: string }>();
  const intervals = new Map<string, NodeJS.Timeout>();

  /** Lambda keeps an event that it has to throttle, and tries again ever later. The sandbox retries no other failure. */
  async function invoke(ruleArn: string, functionArn: string, payload: string, pauseMs = 1000): Promise<void> {
    const isPermitted = [...permissions].some((one) => one.functionArn === functionArn && one.ruleArn === ruleArn);
    if (!isPermitted) throw new Error(`${ruleArn} may not invoke ${functionArn}.`);
    const { error } = await lambdas.invoke(functionArn, payload);
    if (!error) return;
    if (error.errorType !== THROTTLED) throw new Error(`${functionArn} failed: ${error.errorMessage}`);
    await setTimeout(pauseMs);
    await invoke(ruleArn, functionArn, payload, Math.min(2 * pauseMs, 300_000));
  }

  async function deliver(arn: string, event: AwsEvent): Promise<void> {
    const envelope = {
      version: '0',
      id: randomUUID(),
      account: ACCOUNT,
      region: REGION,
      time: new Date().toISOString(),
    };
    const payload = JSON.stringify({ ...envelope, resources: [], ...event });
    for (const { Arn, RoleArn, Input = payload } of rules.get(arn)?.Targets ?? []) {
      if (!Arn.startsWith(arnOf('sqs', ''))) await invoke(arn, Arn, Input);
      else if (RoleArn) await queues.send(RoleArn, Arn, Input);
      else throw new Error(`The sandbox lets ${arn} send to a queue only with a role.`);
    }
  }

  const deliverWhere = async (applies: (rule: Rule) => unknown, event: AwsEvent): Promise<void> =>
    void (await Promise.all(
      [...rules].filter(([, rule]) => rule.State !== 'DISABLED' && applies(rule)).map(([arn]) => deliver(arn, event)),
    ));

  function remove(arn: string): void {
    clearInterval(intervals.get(arn));
    rules.delete(arn);
  }

  function define(arn: string, rule: Rule): void {
    remove(arn);
    rules.set(arn, rule);
    const minutes = rule.ScheduleExpression && minutesIn(rule.ScheduleExpression);
    // A failure is in the function's log.
    const fire = () => void deliver(arn, SCHEDULED).catch(() => undefined);
    if (minutes && timers && rule.State !== 'DISABLED') intervals.set(arn, setInterval(fire, minutes * 60_000));
  }

  return {
    remove,
    define,
    setState(arn, State) {
      const rule = rules.get(arn);
      if (rule && rule.State !== State) define(arn, { ...rule, State });
      return rule !== undefined;
    },
    permit(functionArn, ruleArn) {
      const permission = { functionArn, ruleArn };
      permissions.add(permission);
      return () => void permissions.delete(permission);
    },
    publish: (event) => deliverWhere(({ EventPattern }) => EventPattern && matches(EventPattern, event), event),
    fireSchedules: () => deliverWhere(({ ScheduleExpression }) => ScheduleExpression, SCHEDULED),
    close: () => [...rules.keys()].forEach(remove),
  };
}
