import { AwsError, isTransient } from '../aws/errors.ts';
import { DroverError, required, TransientError, type Failure } from '../errors.ts';
import type { OperationRecord } from '../model/operations.ts';
import {
  beginsNewRound,
  FAILURE_PHASE,
  HAND_OVER_PHASE,
  hasRounds,
  ROUND_START,
  STEP_SECONDS,
  WORKFLOWS,
  type Jump,
  type StepInput,
  type StepOutcome,
} from '../model/phases.ts';
import type { Pins } from '../model/pins.ts';
import { Suspended } from '../model/progress.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { takesNoLock, workflowOf } from '../operation-kinds.ts';
import { isLive } from '../plan/situation.ts';
import type { Runtime } from '../runtime.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { specWithNodes } from '../state/current-spec.ts';
import type { Inventory } from '../state/inventory.ts';
import { HISTORY_DAYS, KEY } from '../state/keys.ts';
import type { Store } from '../state/store.ts';
import type { Stored } from '../state/table.ts';
import type { Owner } from '../tags.ts';
import { failureOf } from './failures.ts';
import { needsNewExecution } from './hand-over.ts';
import { openJournal, type Journal } from './journal.ts';
import { StepProgress } from './step-progress.ts';

export interface WorkerDeps extends Runtime {
  readonly store: Store;
}

/** The state of an operation's cluster, freshly read for one run of one step. */
export interface StepContext extends WorkerDeps {
  readonly input: StepInput;
  readonly cluster: Stored<ClusterRecord>;
  readonly operation: OperationRecord;
  readonly owner: Owner;
  /** The file as it was given. */
  readonly wanted: ClusterSpec;
  /** The file, with the groups that it has dropped for as long as they have nodes. */
  readonly spec: ClusterSpec;
  readonly pins: Pins;
  readonly inventory: Inventory;
  readonly journal: Journal;
  readonly progress: StepProgress;
}

export type Step<Deps = unknown> = (context: StepContext & Deps) => Promise<Jump | undefined> | Promise<void>;
export type RunStep = (input: StepInput) => Promise<StepOutcome>;

const UNSEEN_FOR_MS = 30_000;
const UNSEEN_TIMES = 10;

/** Undefined if the operation has ended, as it has when its last step runs twice. */
async function openContext(deps: WorkerDeps, input: StepInput): Promise<StepContext | undefined> {
  const { store, clock, settings } = deps;
  const [cluster, stored, journal] = await Promise.all([
    store.cluster(input.cluster),
    store.operation(input.cluster, input.operation),
    openJournal(store.table, input.operation, `${input.round}#${input.phase}`),
  ]);
  const operation = required(stored, `operation ${input.operation}`).data;
  const goesOn = takesNoLock(operation.kind) ? operation.state === 'running' : cluster?.data.lock === operation.id;
  if (!cluster || !goesOn) return undefined;

  const [wanted, pins, inventory] = await Promise.all([
    store.spec(operation.specHash),
    store.pins(cluster.data.id),
    store.inventory(cluster.data.id),
  ]);
  const spec = await specWithNodes(store, cluster.data, wanted, inventory.nodes, operation.options?.scale?.resizes);
  const progress = new StepProgress({ table: store.table, clock, journal, operation: operation.id, step: input.phase });
  const owner = ownerOf(settings, cluster.data);
  return { ...deps, input, cluster, operation, owner, wanted, spec, pins, inventory, journal, progress };
}

/** Between two rounds every node serves, but a restore has ended the servers by then. A cluster that has never served can stop anywhere. */
function isSafeToStop({ operation, input: { phase }, inventory, cluster }: StepContext): boolean {
  if (operation.kind === 'recover') return phase === 'Find survivors';
  if (operation.kind === 'restore-volume') return phase === 'Create volume';
  if (operation.kind === 'restore' && cluster.data.restoring) return false;
  if (operation.kind === 'restore' && ['Verify backup', 'Bring back volumes', 'Set servers aside'].includes(phase))
    return true;
  // One more round takes the surge nodes away.
  if (phase === ROUND_START && !operation.options?.replace && inventory.nodes.some(({ surge }) => surge))
    return operation.kind !== 'apply';
  const between =
    !hasRounds(WORKFLOWS[workflowOf(operation.kind)]) || phase === ROUND_START || phase === 'Run workloads';
  return between || !isLive(inventory.nodes);
}

function stopIfCancelled(context: StepContext): void {
  const { cancel } = context.operation;
  if (!cancel || context.input.phase === FAILURE_PHASE.name || (cancel === 'safely' && !isSafeToStop(context))) return;
  const hint = 'Run the command again to carry on, or apply the earlier file to go back.';
  throw new DroverError({ code: 'CANCELLED', message: 'The operation was cancelled.', hint });
}

/** Step Functions does not stop the Lambda of an execution that it ends, and two steps must never act at once. */
async function secondsUntilAlone({ cluster, clock, progress }: StepContext): Promise<number> {
  const seconds = Math.ceil(((cluster.data.cutOffAt ?? -Infinity) - clock.now()) / 1000) + STEP_SECONDS;
  if (seconds > 0) await progress.report('Waiting up to two minutes for the step of the interrupted operation to end');
  return seconds;
}

/** IAM allows most calls by a resource's tags, so EC2 denies one on what it cannot see yet, or any more. */
async function isEventualConsistency({ journal, clock }: StepContext, error: unknown): Promise<boolean> {
  if (!(error instanceof AwsError) || error.code !== 'UnauthorizedOperation') return false;
  const label = `denied:${error.call}`;
  const since = journal.get<number>(label) ?? clock.now();
  const times = (journal.get<number>(`${label}:times`) ?? 0) + 1;
  await journal.set({ [label]: since, [`${label}:times`]: times });
  // A long step can meet a second unseen resource well after the first.
  return clock.now() - since < UNSEEN_FOR_MS || times <= UNSEEN_TIMES;
}

/** Stores why a running operation is going to fail. Its first failure counts. */
export async function noteFailure(store: Store, input: StepInput, failure: Failure): Promise<void> {
  const stored = await store.operation(input.cluster, input.operation);
  if (stored?.data.state !== 'running' || stored.data.failure) return;
  const data: OperationRecord = { ...stored.data, failure };
  const key = KEY.operation(input.cluster, input.operation);
  await store.table.commit([{ ...key, data, keepDays: HISTORY_DAYS, ifStamp: stored.stamp }]);
}

/** The table gets the failure whole; the state machine gets only its code, so no log enters the history. */
async function fail({ store, log }: WorkerDeps, input: StepInput, error: unknown): Promise<never> {
  const failure = failureOf(error, input.phase);
  const stack = failure.code === 'INTERNAL_ERROR' && error instanceof Error ? error.stack : undefined;
  log.error('The step failed', { code: failure.code, node: failure.node, stack });
  await noteFailure(store, input, failure);
  throw new DroverError({ code: failure.code, message: `${failure.code} in "${input.phase}"`, hint: failure.hint });
}

/** Turns a worker's steps into the function that the state machines call. */
export function runSteps<Deps extends WorkerDeps>(deps: Deps, steps: Readonly<Record<string, Step<Deps>>>): RunStep {
  async function run(input: StepInput): Promise<StepOutcome> {
    const step = required(steps[input.phase], `the step "${input.phase}"`);
    const context = await openContext(deps, input);
    const done: StepOutcome = { done: true, waitSeconds: 0, round: input.round, jump: '' };
    if (!context) return done;
    await context.progress.begin();
    const pause = takesNoLock(context.operation.kind) ? 0 : await secondsUntilAlone(context);
    if (pause > 0) return { ...done, done: false, waitSeconds: pause };
    stopIfCancelled(context);
    try {
      const jump = (await step({ ...deps, ...context })) ?? '';
      if (!beginsNewRound(WORKFLOWS[workflowOf(context.operation.kind)], input.phase, jump)) return { ...done, jump };
      const round = input.round + 1;
      return {
        ...done,
        round,
        jump: needsNewExecution(context.operation, round, deps.clock.now()) ? HAND_OVER_PHASE.name : jump,
      };
    } catch (error) {
      if (await isEventualConsistency(context, error))
        return { ...done, done: false, waitSeconds: 2 + (await context.progress.suspend()) };
      if (!(error instanceof Suspended) && !isTransient(error)) throw error;
      const waitSeconds = await context.progress.suspend();
      if (error instanceof Suspended) return { ...done, done: false, waitSeconds };
      throw error;
    }
  }

  return (input) =>
    run(input)
      .catch((error: unknown) => {
        if (isTransient(error)) throw error;
        return fail(deps, input, error);
      })
      .catch((error: unknown) => {
        throw isTransient(error) ? new TransientError(error.message, { cause: error }) : error;
      });
}
