import { TransientError } from '../errors.ts';

export type AwsErrorKind =
  | 'throttled'
  /** No answer, or a fault at AWS: the call may or may not have taken effect. */
  | 'unavailable'
  | 'not-found'
  | 'exists'
  | 'condition-failed'
  /** Another resource, or the resource's own state, stands in the way for now. */
  | 'busy'
  /** Another zone or instance type may have room. */
  | 'capacity'
  | 'quota'
  | 'denied'
  | 'rejected';

const KINDS: readonly (readonly [AwsErrorKind, RegExp])[] = [
  ['throttled', /^(Throttling|RequestLimitExceeded|RequestResourceCountExceeded|TooMany(Requests|Updates)|SlowDown)/],
  [
    'throttled',
    /^(ProvisionedThroughputExceeded|TransactionConflict|TransactionInProgress|ConcurrentModification|PriorRequestNotComplete)/,
  ],
  ['throttled', /^OperationAborted/],
  ['capacity', /^(Insufficient\w*Capacity|InsufficientFreeAddressesInSubnet|UnfulfillableCapacity|Unsupported)$/],
  ['capacity', /^(ReservationCapacityExceeded|SpotMaxPriceTooLow)$/],
  ['quota', /LimitExceeded|CountExceeded$|^PendingVerification$|^TooMany/],
  ['not-found', /NotFound|DoesNotExist|^NoSuch/],
  ['exists', /Duplicate|AlreadyExists|AlreadyAssociated/],
  ['condition-failed', /^ConditionalCheckFailed/],
  ['busy', /^(DependencyViolation|Incorrect\w*State|VolumeInUse|ResourceInUse|DeleteConflict)|\.InUse$/],
  ['busy', /^SnapshotCreationPerVolumeRateExceeded$/],
  ['denied', /^(AccessDenied|UnauthorizedOperation)/],
];

/** By the call that removes a resource, the codes which say that it is gone. Any other `NotFound` is about a neighbour. */
const GONE: Readonly<Record<string, RegExp | undefined>> = {
  DeleteDhcpOptions: /^InvalidDhcpOption/,
  DeleteInternetGateway: /^InvalidInternetGateway/,
  DeleteNatGateway: /NatGateway/,
  DeleteRouteTable: /^InvalidRouteTable/,
  DeleteSecurityGroup: /^Invalid(Security)?Group/,
  DeleteSnapshot: /^InvalidSnapshot/,
  DeleteSubnet: /^InvalidSubnet/,
  DeleteVolume: /^InvalidVolume/,
  DeleteVpc: /^InvalidVpcID/,
  DetachInternetGateway: /^InvalidInternetGateway/,
  ReleaseAddress: /^Invalid(Allocation|Address)/,
};

interface SdkError extends Error {
  readonly $metadata?: { readonly httpStatusCode?: number };
  readonly CancellationReasons?: readonly { readonly Code?: string }[];
}

function kindOf(call: string, error: SdkError): AwsErrorKind {
  if (error.name === 'TransactionCanceledException') {
    const codes = error.CancellationReasons?.map((reason) => reason.Code) ?? [];
    if (codes.includes('ConditionalCheckFailed')) return 'condition-failed';
    return codes.includes('ValidationError') ? 'rejected' : 'throttled';
  }
  const known = KINDS.find(([, pattern]) => pattern.test(error.name));
  if (known?.[0] === 'not-found' && GONE[call]?.test(error.name) === false) return 'busy';
  if (known) return known[0];
  const status = error.$metadata?.httpStatusCode;
  return status === undefined || status >= 500 ? 'unavailable' : 'rejected';
}

/** Any error of an AWS call, classified once. */
export class AwsError extends Error {
  override readonly name = 'AwsError';
  readonly kind: AwsErrorKind;
  /** AWS's own error code. */
  readonly code: string;
  readonly call: string;

  constructor(call: string, cause: Error) {
    super(`${call}: ${cause.name}: ${cause.message}`, { cause });
    this.call = call;
    this.code = cause.name;
    this.kind = kindOf(call, cause);
  }
}

export const isAwsError = (error: unknown, ...kinds: AwsErrorKind[]): error is AwsError =>
  error instanceof AwsError && kinds.includes(error.kind);

/** IAM takes some seconds to tell EC2 of a new instance profile, and the error's code is a generic one. */
export const isProfileLag = (error: AwsError): boolean =>
  /Invalid IAM Instance Profile|has no associated IAM Roles/i.test(error.message);

/** The call's result, or undefined if it fails in one of the ways that the caller expects. */
export async function tolerate<T>(call: Promise<T>, ...kinds: AwsErrorKind[]): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isAwsError(error, ...kinds)) return undefined;
    throw error;
  }
}

export const isTransient = (error: unknown): error is Error =>
  error instanceof TransientError || isAwsError(error, 'throttled', 'unavailable');
