export type { Action, HttpAction, MountAction, TaskReply } from './actions.ts';
export { FAILURE_PATH, gatePath, stagePath, type Gate, type Stage } from './boot-stages.ts';
export { ALL_CONSENTS, CONSENTS, type Change, type Consent } from './change.ts';
export type { Member } from './cluster.ts';
export type { CostView } from './cost.ts';
export type { Cause, Finding } from './diagnosis.ts';
export { SPOT_WARNING, STATE_CHANGE, type WatchedEvent } from './ec2-events.ts';
export { NAMED_IMAGES } from './fields/group.ts';
export { certificatesIn } from './fields/network.ts';
export { label } from './fields/scalars.ts';
export { LIMITS } from './limits.ts';
export type { OperationEvent } from './operations.ts';
export {
  beginsNewRound,
  FAILURE_PHASE,
  HAND_OVER_PHASE,
  hasRounds,
  ROUND_START,
  STEP_SECONDS,
  WORKFLOWS,
  type Phase,
  type StepInput,
  type StepOutcome,
  type Worker,
} from './phases.ts';
export { RETRIERS, type Retrier } from './retries.ts';
export { NotYet } from './progress.ts';
export { NODE_PHASES } from './records.ts';
export type { FieldChange, ResourceChange } from './review.ts';
export { DEMAND_CHECK_SECONDS, demandRuleName } from './scaling.ts';
export type { ClusterSpec } from './spec.ts';
export { nearest } from './suggestion.ts';
export { mountUnitName, unitName } from './systemd.ts';
