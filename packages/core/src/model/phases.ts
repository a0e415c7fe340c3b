import type { WorkflowKind } from '../operation-kinds.ts';

/** The Lambdas that run steps. Each has a role with only the rights that its own steps need. */
export type Worker = 'pins' | 'network' | 'machines' | 'nodes' | 'records';

/** A worker's time-out. Nothing can stop a step before that, so whatever follows a lost one waits this long. */
export const STEP_SECONDS = 120;

export interface Phase {
  /** The state's name in the AWS console, and the step's name in events and failures. */
  readonly name: string;
  readonly worker: Worker;
  /** The phases that its step may name in place of the next one. Going back begins a new round. */
  readonly jumps?: readonly string[];
}

export const ROUND_START = 'Inspect machines';

const BEFORE_HEALTH = [
  { name: ROUND_START, worker: 'machines', jumps: ['Retire instances', 'Launch instances'] },
  { name: 'Choose nodes', worker: 'nodes', jumps: ['Launch instances'] },
  { name: 'Drain nodes', worker: 'nodes' },
  { name: 'Retire instances', worker: 'machines' },
  { name: 'Forget nodes', worker: 'nodes' },
  { name: 'Update network', worker: 'network' },
  { name: 'Launch instances', worker: 'machines' },
  { name: 'Attach volumes', worker: 'machines' },
  { name: 'Connect nodes', worker: 'network', jumps: ['Check health'] },
  { name: 'Enroll nodes', worker: 'nodes' },
  { name: 'Start servers', worker: 'nodes' },
  { name: 'Bootstrap', worker: 'nodes' },
  { name: 'Start clients', worker: 'nodes' },
] as const satisfies readonly Phase[];

const CHECK_HEALTH = { name: 'Check health', worker: 'nodes', jumps: [ROUND_START] } as const satisfies Phase;
const ROUNDS = [...BEFORE_HEALTH, CHECK_HEALTH] as const;

/** Each workflow, top to bottom. The state machines are built from these lists. */
export const WORKFLOWS = {
  apply: [
    { name: 'Pin versions and secrets', worker: 'pins', jumps: ['Build network'] },
    { name: 'Vet the change', worker: 'nodes' },
    { name: 'Build network', worker: 'network', jumps: [ROUND_START] },
    { name: 'Fix nodes', worker: 'nodes' },
    ...BEFORE_HEALTH,
    { ...CHECK_HEALTH, jumps: [ROUND_START, 'Run workloads'] },
    { name: 'Recheck nodes', worker: 'nodes' },
    { name: 'Run workloads', worker: 'nodes', jumps: [ROUND_START, 'Record success'] },
    { name: 'Snapshot volumes', worker: 'machines', jumps: ['Record success'] },
    { name: 'Snapshot software', worker: 'nodes', jumps: ['Record success'] },
    { name: 'Record success', worker: 'records' },
  ],
  delete: [
    { name: 'Stop workloads', worker: 'nodes' },
    { name: 'Terminate instances', worker: 'machines' },
    { name: 'Release volumes', worker: 'machines' },
    { name: 'Release backups', worker: 'machines' },
    { name: 'Remove network', worker: 'network' },
    { name: 'Forget cluster', worker: 'records' },
  ],
  release: [
    { name: 'List resources', worker: 'network' },
    { name: 'Await receipt', worker: 'records' },
    { name: 'Let cluster go', worker: 'records' },
  ],
  repair: [
    { name: 'Fix nodes', worker: 'nodes', jumps: ['Record success'] },
    { name: 'Pin versions and secrets', worker: 'pins' },
    ...ROUNDS,
    { name: 'Recheck nodes', worker: 'nodes' },
    { name: 'Record success', worker: 'records' },
  ],
  scale: [{ name: 'Resize groups', worker: 'records' }, ...ROUNDS, { name: 'Record success', worker: 'records' }],
  restore: [
    { name: 'Verify backup', worker: 'nodes' },
    { name: 'Pin versions and secrets', worker: 'pins' },
    { name: 'Build network', worker: 'network' },
    { name: 'Bring back volumes', worker: 'machines' },
    { name: 'Set servers aside', worker: 'machines' },
    ...ROUNDS,
    { name: 'Reconcile guests', worker: 'records' },
    { name: 'Bring back CSI volumes', worker: 'machines' },
    { name: 'Run workloads', worker: 'nodes', jumps: [ROUND_START] },
    { name: 'Record success', worker: 'records' },
  ],
  'restore-volume': [
    { name: 'Create volume', worker: 'machines', jumps: ['Mount volume'] },
    { name: 'Unmount volume', worker: 'nodes' },
    { name: 'Swap volume', worker: 'machines' },
    { name: 'Mount volume', worker: 'nodes' },
    { name: 'Record success', worker: 'records' },
  ],
  recover: [{ name: 'Find survivors', worker: 'machines' }, ...ROUNDS, { name: 'Record success', worker: 'records' }],
  rotate: [
    { name: 'Rotate keys', worker: 'nodes' },
    { name: 'Renew certificates', worker: 'nodes' },
    { name: 'Renew secrets', worker: 'nodes' },
    ...ROUNDS,
    { name: 'Rotate guests', worker: 'records' },
    { name: 'Revoke old tokens', worker: 'nodes', jumps: ['Record success'] },
    { name: 'Reissue certificates', worker: 'nodes' },
    { name: 'Reissue guests', worker: 'records' },
    { name: 'Drop old CA', worker: 'nodes' },
    { name: 'Update guests', worker: 'records' },
    { name: 'Record success', worker: 'records' },
  ],
  renew: [
    { name: 'Renew certificates', worker: 'nodes' },
    { name: 'Renew roles', worker: 'network' },
    { name: 'Renew secrets', worker: 'nodes' },
    { name: 'Record success', worker: 'records' },
  ],
  backup: [
    { name: 'Snapshot volumes', worker: 'machines' },
    { name: 'Snapshot software', worker: 'nodes' },
    { name: 'Record success', worker: 'records' },
  ],
  copy: [
    { name: 'Copy backup', worker: 'nodes' },
    { name: 'Record success', worker: 'records' },
  ],
  diagnose: [
    { name: 'Examine instances', worker: 'machines' },
    { name: 'Examine nodes', worker: 'nodes' },
    { name: 'Record success', worker: 'records' },
  ],
  tokens: [
    { name: 'Manage tokens', worker: 'nodes' },
    { name: 'Record success', worker: 'records' },
  ],
} as const satisfies Record<WorkflowKind, readonly Phase[]>;

/** Runs after any phase has failed. */
export const FAILURE_PHASE = { name: 'Record failure', worker: 'records' } as const satisfies Phase;

/** Runs in place of a new round once an execution has grown long, and ends it. The next one begins with that round. */
export const HAND_OVER_PHASE = { name: 'Hand over', worker: 'records' } as const satisfies Phase;

export const hasRounds = (phases: readonly Phase[]): boolean => phases.some(({ name }) => name === ROUND_START);

/** Whether a jump goes back to the start of the rounds. One from an earlier phase only enters the first round. */
export function beginsNewRound(phases: readonly Phase[], from: string, jump: string): boolean {
  const names = phases.map(({ name }) => name);
  return jump === ROUND_START && names.indexOf(from) > names.indexOf(ROUND_START);
}

type AnyPhase = (typeof WORKFLOWS)[WorkflowKind][number] | typeof FAILURE_PHASE | typeof HAND_OVER_PHASE;
export type PhaseOf<W extends Worker> = Extract<AnyPhase, { worker: W }>['name'];

export type Jump = Extract<AnyPhase, { jumps: unknown }>['jumps'][number];

/** An execution's input, and all the state that it carries. */
export interface WorkflowInput {
  readonly cluster: string;
  readonly operation: string;
  readonly outcome: Pick<StepOutcome, 'round'>;
}

export interface StepInput extends Omit<WorkflowInput, 'outcome'> {
  readonly round: number;
  readonly phase: string;
  /** For the failure phase: what the state machine caught. */
  readonly error?: { readonly Error?: string; readonly Cause?: string };
}

/** A step that is not done is called again after the wait. */
export interface StepOutcome {
  readonly done: boolean;
  readonly waitSeconds: number;
  readonly round: number;
  /** Empty for the next phase. */
  readonly jump: string;
}
