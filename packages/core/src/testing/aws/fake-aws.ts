import type { Clock } from '../../clock.ts';
import { virtualClock } from '../clock.ts';
import { servicesOver } from '../services.ts';
import { stackSettings } from '../settings.ts';
import { acm } from './acm.ts';
import { fail, type Backend } from './backend.ts';
import { cloudWatchLogs } from './cloudwatch-logs.ts';
import { dynamoDb } from './dynamodb.ts';
import { ec2 } from './ec2.ts';
import { classicElb, elb } from './elb.ts';
import { eventBridge } from './eventbridge.ts';
import { iam } from './iam.ts';
import { kms } from './kms.ts';
import { parameterStore } from './parameter-store.ts';
import { pricing } from './pricing.ts';
import { Resources } from './resources.ts';
import { route53 } from './route53.ts';
import { runCommand } from './run-command.ts';
import { s3 } from './s3.ts';
import { secretsManager } from './secrets-manager.ts';
import { serviceQuotas } from './service-quotas.ts';
import { stepFunctions } from './step-functions.ts';

/** Stands between a caller and AWS. `proceed` makes the call, and may be called any number of times. */
export type Interceptor = (input, proceed: (input?) => unknown, action: string) => unknown;

/** Neither side of a call may see what the other later does to its objects. */
function copyOf(value) {
  if (Array.isArray(value)) return value.map(copyOf);
  if (value?.constructor !== Object) return value;
  const copy = {};
  for (const key in value) if (value[key] !== undefined) copy[key] = copyOf(value[key]);
  return copy;
}

/** An empty AWS account in memory. It answers the SDK's commands by their names, and keeps what they change. */
export function fakeAws({ clock = virtualClock() as Clock, settings = stackSettings(), pageSize = 4 } = {}) {
  let pending: { at: number; change: () => void }[] = [];
  const remainders = [];
  const backend: Backend = {
    ...{ clock, settings, store: new Resources() },
    later: (seconds, change) => void pending.push({ at: clock.now() + seconds * 1000, change }),
    page(input, list, items, given = 'NextToken', returned = given) {
      const rest = input[given] === undefined ? items : remainders[input[given] - 1];
      const token = rest.length > pageSize ? String(remainders.push(copyOf(rest.slice(pageSize)))) : undefined;
      return { [list]: rest.slice(0, pageSize), [returned]: token };
    },
  };
  const [parameters, commands] = [parameterStore(), runCommand(backend)];
  const fakes = {
    ...{ dynamodb: dynamoDb(), s3: s3(), sfn: stepFunctions(), eventBridge: eventBridge() },
    ...{ ec2: ec2(backend), iam: iam(backend), elb: elb(backend), classicElb: classicElb(backend), kms: kms(backend) },
    ...{
      acm: acm(),
      secretsManager: secretsManager(),
      logs: cloudWatchLogs(backend),
      pricing: pricing(backend),
      quotas: serviceQuotas(),
      route53: route53(backend),
    },
    ssm: Object.assign(commands, { ...parameters, calls: { ...parameters.calls, ...commands.calls } }),
  };
  const log: { action: string; input }[] = [];
  const interceptors = new Set<{ action: string; interceptor: Interceptor }>();
  const byToken = new Map();

  /** Makes the changes whose time has come. Every call does so first. */
  function catchUp() {
    const due = pending.filter(({ at }) => at <= clock.now());
    pending = pending.filter(({ at }) => at > clock.now());
    for (const { change } of due) change();
  }

  function answer(service: keyof typeof fakes, action: string, input) {
    catchUp();
    const request = input.ClientToken && JSON.stringify([action, input]);
    const earlier = byToken.get(input.ClientToken);
    if (earlier) return earlier.request === request ? copyOf(earlier.output) : fail('IdempotentParameterMismatch');
    try {
      const output = copyOf(fakes[service].calls[action](copyOf(input)) ?? {});
      if (request) byToken.set(input.ClientToken, { request, output: copyOf(output) });
      return output;
    } catch (error) {
      // An error without a status would pass for an outage, and be retried.
      return error.$metadata ? Promise.reject(error) : fail('FaultOfTheFake', `${service}.${action}: ${error.stack}`);
    }
  }

  async function call(service: keyof typeof fakes, action: string, input: object = {}) {
    log.push({ action, input });
    const chain = [...interceptors].filter((one) => one.action === action || one.action === '*');
    const proceed = async (at: number, given) =>
      at < 0
        ? answer(service, action, given)
        : chain[at].interceptor(given, (changed = given) => proceed(at - 1, changed), action);
    return proceed(chain.length - 1, input);
  }

  /** `action` may be `*`. Returns a function that takes the interceptor out again. */
  function intercept(action: string, interceptor: Interceptor) {
    const entry = { action, interceptor };
    interceptors.add(entry);
    return () => void interceptors.delete(entry);
  }

  return {
    ...fakes,
    ...{ clock, settings, store: backend.store, log, call, catchUp, intercept },
    /** What core's functions take. */
    services: servicesOver(call),
    /** Has AWS refuse the calls that `when` picks. Returns a function that ends the fault. */
    refuse(action: string, code: string, { times = Infinity, when = (input) => Boolean(input) } = {}) {
      return intercept(action, (input, proceed) => (when(input) && times-- > 0 ? fail(code) : proceed()));
    },
    /** The next call of this action takes effect, and its caller gets a time-out. */
    loseReply(action: string) {
      const end = intercept(action, async (_, proceed) => (end(), await proceed(), fail('TimeoutError', '', 503)));
    },
    inputsOf: (action: string) => log.filter((one) => one.action === action).map(({ input }) => input),
    /** The names of the calls so far that could change something. */
    mutations: () => log.map(({ action }) => action).filter((action) => !/^(Describe|List|Get|Query)/.test(action)),
  };
}

export type FakeAws = ReturnType<typeof fakeAws>;
