import { STEP_SECONDS } from '@drover/core/model';
import { servicesOver } from '@drover/core/testing';
import { AsyncLocalStorage } from 'node:async_hooks';
import { SETTINGS } from './account.ts';
import { never, sleep } from './time.ts';

const ONE_WAY_MS = 5;

export interface Invocation {
  /** Such as "0 Launch instances", or a route. */
  readonly step: string;
  /** Ends it at once. What it has sent still arrives. */
  die(errorName?: string): Promise<never>;
  /** Loses its result, so that the same work runs once more after it. */
  runAgain(): void;
}

export interface Call {
  readonly service: string;
  readonly action: string;
  readonly input;
  readonly invocation: Invocation;
}

/** Stands between the Lambdas and AWS. `proceed` makes the call. */
export type Interceptor = (call: Call, proceed: (input?) => Promise<unknown>) => Promise<unknown>;

type Answer = (action: string, input, service: string) => Promise<unknown>;

const current = new AsyncLocalStorage<{ alive: boolean; send: Answer }>();

export const aws = servicesOver((service, action, input) => current.getStore()!.send(action, input, service));

const clock = {
  now: () => Date.now(),
  sleep: (milliseconds: number) => sleep(milliseconds).then(() => (current.getStore()!.alive ? undefined : never())),
};

/** Returns a function that runs one invocation. */
export function createLambdas(answer: Answer, intercept: Interceptor) {
  const errors: string[] = [];
  const quiet = () => undefined;
  const log = { info: quiet, warn: quiet, error: (_message, fields) => fields?.stack && errors.push(fields.stack) };

  function invoke<T>(step: string, work: () => Promise<T>): Promise<T> {
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    let again = false;
    const invocation: Invocation = {
      step,
      die(name = 'Runtime.ExitError') {
        scope.alive = false;
        reject(Object.assign(new Error('The Lambda died.'), { name }));
        return never();
      },
      runAgain: () => void (again = true),
    };
    const scope = {
      alive: true,
      async send(action: string, given, service: string) {
        if (!scope.alive) return never();
        const proceed = async (input = given) => {
          await sleep(ONE_WAY_MS);
          return answer(action, input, service).finally(() => sleep(ONE_WAY_MS));
        };
        return intercept({ service, action, input: given, invocation }, proceed).finally(() => scope.alive || never());
      },
    };
    const timer = setTimeout(() => invocation.die('Sandbox.Timedout'), STEP_SECONDS * 1000);
    current.run(scope, work).then(resolve, reject);
    const ended = promise.finally(() => ((scope.alive = false), clearTimeout(timer)));
    return ended.then(
      (result) => (again ? invoke(step, work) : result),
      (error) => (again ? invoke(step, work) : Promise.reject(error)),
    );
  }

  const metrics: [name: string, value: number][] = [];
  const measure = (name: string, value: number) => void metrics.push([name, value]);

  return { invoke, errors, metrics, runtime: { settings: SETTINGS, clock, log, measure } };
}
