/** The kinds of operation that have a state machine of their own. */
export const OPERATION_KINDS = [
  'apply',
  'delete',
  'release',
  'repair',
  'scale',
  'restore',
  'restore-volume',
  'recover',
  'rotate',
  'backup',
  'copy',
  'renew',
  'diagnose',
  'tokens',
] as const;
export type WorkflowKind = (typeof OPERATION_KINDS)[number];
export type OperationKind = WorkflowKind | 'patch';

/** A patch has the phases of a repair, and the template has no room for a copy of them. */
export const workflowOf = (kind: OperationKind): WorkflowKind => (kind === 'patch' ? 'repair' : kind);

/** These run beside any other operation, and leave the cluster's records as they are. */
export const takesNoLock = (kind: OperationKind): boolean => ['diagnose', 'tokens', 'copy'].includes(kind);
