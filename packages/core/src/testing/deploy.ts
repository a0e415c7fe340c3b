import { ROUTES } from '../api/contract.ts';
import { problemFor } from '../api/problems.ts';
import { loadReplyKey } from '../crypto/reply-key.ts';
import type { Settings } from '../settings.ts';
import { fakeAws } from './aws/fake-aws.ts';
import { addDefaults } from './aws/new-account.ts';
import { virtualClock } from './clock.ts';
import { scriptedConsul } from './consul.ts';
import { functionsOver } from './functions.ts';
import { scriptedNodes } from './nodes.ts';
import { stackSettings } from './settings.ts';
import { sharedKey, useStandIns } from './stand-ins.ts';
import { execute } from './state-machine.ts';

/** Ids start with their time, so no two invocations may share a millisecond. */
const INVOCATION_MS = 20;
/** A wait of minutes for a node would otherwise take hundreds of sealed round trips. */
const COMMAND_MS = 4_000;
const NODE_KEY = loadReplyKey(await sharedKey(0)).privateKey;

/** Finds the route of a request such as `DELETE /v1/clusters/shop?deleteVolumes=true`. */
function routeOf(line: string) {
  const [target, query] = line.split('?');
  for (const route of Object.keys(ROUTES)) {
    const match = new RegExp(`^${route.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`).exec(target);
    if (match) return { route, path: { ...match.groups }, query: Object.fromEntries(new URLSearchParams(query)) };
  }
  throw new Error(`No route serves ${line}`);
}

/**
 * Drover's real API, workers and check in a new in-memory account, for one test. An operation moves only while the test
 * awaits `runUntil` or `finish`. A cluster is named shop unless its file says otherwise.
 */
export function deploy(options: Partial<Settings> = {}) {
  useStandIns();
  const [clock, settings] = [virtualClock(), { ...stackSettings(), ...options }];
  const aws = fakeAws({ clock, settings });
  addDefaults(aws);
  const nodes = scriptedNodes(aws, NODE_KEY);
  aws.intercept('SendCommand', (_, proceed) => (clock.advance(COMMAND_MS), proceed()));
  const [metrics, phases, bugs] = [[] as string[], [] as string[], [] as string[]];
  const log = { info() {}, warn() {}, error: (_, fields) => fields?.stack && bugs.push(fields.stack) };
  const measure = (...measurement) => void metrics.push(measurement.join(' '));
  const { routes, workers, watch } = functionsOver({ settings, clock, log, measure }, aws.services);
  const invoke = (worker: string, input) => (clock.advance(INVOCATION_MS), workers[worker](input));
  const runs = new Map();

  /** Returns `{ status, body }`. A body that is not text is sent as JSON. */
  async function request(line: string, given?: object | string) {
    const { route, ...parts } = routeOf(line);
    const body = typeof given === 'object' ? JSON.stringify(given) : given;
    clock.advance(INVOCATION_MS);
    const reply = await routes[route]({ ...parts, body, caller: 'tester' }).catch((error) => {
      const problem = problemFor(error);
      return problem.code === 'INTERNAL_ERROR' ? Promise.reject(error) : { status: problem.status, body: problem };
    });
    return JSON.parse(JSON.stringify(reply));
  }

  const get = async (path: string) => (await request(`GET ${path}`)).body;

  /** Lets AWS finish what it has begun. */
  function settle() {
    clock.advance(5_000);
    aws.catchUp();
  }

  /** Runs the executions, oldest first. False if they all end before `phase` is next to run. */
  async function runTo(phase?: string, waiting?: object) {
    for (const execution of aws.sfn.executions.values()) {
      if (execution === waiting) continue;
      // A rotation or a restore waits for the operations that it starts on its guests.
      const meanwhile =
        ['rotate', 'restore'].includes(execution.stateMachine) && !waiting
          ? () => runTo(undefined, execution)
          : undefined;
      const run =
        runs.get(execution) ?? runs.set(execution, execute({ clock, invoke, meanwhile }, execution)).get(execution);
      for (let next; execution.status === 'RUNNING' && !(next = await run.next()).done;) {
        phases.push(next.value);
        if (next.value === phase) return true;
      }
    }
    if (bugs.length > 0) throw new Error(`A step met a fault in Drover: ${bugs[0]}`);
    return false;
  }

  /** Runs all operations to their end. Returns the latest as the API shows it, with its events' `messages`. */
  async function finish() {
    await runTo();
    settle();
    const { cluster, operation } = JSON.parse([...aws.sfn.executions.values()].at(-1).input);
    const shown = await get(`/v1/clusters/${cluster}/operations/${operation}`);
    return { ...shown, messages: shown.events.map(({ message }) => message).filter(Boolean) };
  }

  async function start(line: string, body?: object) {
    const reply = await request(line, body);
    if (reply.status !== 202) throw new Error(`${line} was refused: ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  const attempt = async (line: string, body?: object) => (await start(line, body), finish());

  async function succeed(line: string, body?: object) {
    const operation = await attempt(line, body);
    if (operation.state !== 'succeeded') throw new Error(`${line} failed: ${JSON.stringify(operation.failure)}`);
    return operation;
  }

  const applying =
    (send) =>
    (file, flags = '') => {
      const { name = 'shop' } = file;
      return send(`PUT /v1/clusters/${name}?${flags}`, { name, ...file });
    };

  return {
    ...{ aws, clock, settings, nodes, consul: scriptedConsul(nodes), metrics, phases },
    ...{ request, get, start, attempt, succeed, finish },
    /** `flags` is a query such as `allowReplace=true`. `apply` throws unless the operation succeeds. */
    ...{
      requestApply: applying(request),
      startApply: applying(start),
      tryApply: applying(attempt),
      apply: applying(succeed),
    },
    plan: async (file) =>
      (await request(`POST /v1/clusters/${file.name ?? 'shop'}/plan`, { name: 'shop', ...file })).body,
    status: (name = 'shop') => get(`/v1/clusters/${name}`),
    /** Runs the scheduled check, or hands it a batch of EC2's events. A message's id is its place in the batch. */
    check(...events: object[]) {
      clock.advance(INVOCATION_MS);
      const Records = events.map((event, index) => ({ messageId: String(index), body: JSON.stringify(event) }));
      return watch(events.length > 0 ? { Records } : {});
    },
    checkDemand: () => (clock.advance(INVOCATION_MS), watch({ demand: true })),
    /** Stops just before the next run of this phase. */
    async runUntil(phase: string) {
      if (!(await runTo(phase)))
        throw new Error(`"${phase}" was not reached: ${JSON.stringify((await finish()).failure)}`);
    },
    /** Ends the running executions, as StopExecution does. */
    abort() {
      for (const one of aws.sfn.executions.values())
        if (one.status === 'RUNNING') Object.assign(one, { status: 'ABORTED', stopDate: new Date(clock.now()) });
    },
    /** Makes a call of EC2's as the account's owner would, and waits until it has taken effect. */
    async byHand(action: string, input: object) {
      const output = await aws.call('ec2', action, input);
      settle();
      return output;
    },
  };
}

/** A stack with a cluster that is ready. The logs of calls, actions and phases start after its creation. */
export async function deployWith(file: object, options?: Partial<Settings>) {
  const drover = deploy(options);
  await drover.apply(file);
  for (const log of [drover.aws.log, drover.nodes.log, drover.phases]) log.length = 0;
  return drover;
}
