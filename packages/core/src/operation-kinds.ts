export const OPERATION_KINDS = [
  'apply',
  'delete',
  'repair',
  'scale',
  'restore',
  'restore-volume',
  'recover',
  'rotate',
  'backup',
  'renew',
  'diagnose',
  'tokens',
] as const;
export type OperationKind = (typeof OPERATION_KINDS)[number];

/** These run beside any other operation, and leave the cluster's records as they are. */
export const takesNoLock = (kind: OperationKind): boolean => kind === 'diagnose' || kind === 'tokens';
