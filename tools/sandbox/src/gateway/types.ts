import type { Hosts } from '../hosts/hosts.ts';

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
}

export interface Principal {
  /** The admin may do everything; roles and users are judged against their policies. */
  readonly kind: 'admin' | 'role' | 'user';
  readonly arn: string;
}

/** An HTTP request as it arrived, which is what a signature covers. */
export interface RawRequest {
  readonly method: string;
  /** Path and query, still percent-encoded: `IncomingMessage.url`. */
  readonly url: string;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: Buffer;
}

export interface Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | Buffer;
}

export type ConditionValues = Readonly<Record<string, string | readonly string[]>>;

export interface ServiceRequest extends RawRequest {
  readonly principal: Principal;
  /** From `X-Amz-Target` or `Action`; for a REST service, the method and path. */
  readonly action: string;
}

/** Calls `authorize` itself. An `AwsError` that it throws is sent in the service's own format. */
export type ServiceHandler = (request: ServiceRequest) => Promise<Reply>;

export interface CallRecord {
  /** The signing name: `ec2`, `ssm`, `dynamodb`, `s3`, `states`... */
  readonly service: string;
  readonly action: string;
  /** The caller's ARN. */
  readonly principal: string;
  /** Milliseconds since the epoch. */
  readonly time: number;
  readonly milliseconds: number;
  /** Of the request and the reply together. */
  readonly bytes: number;
  /** `ok`, or the error's code. */
  readonly outcome: string;
  readonly mutating: boolean;
}

export interface Denial {
  readonly principal: string;
  readonly action: string;
  readonly resource: string;
}

export type InvocationStatus =
  | 'Pending'
  | 'InProgress'
  | 'Success'
  | 'Failed'
  | 'ExecutionTimedOut'
  | 'DeliveryTimedOut'
  | 'Undeliverable'
  | 'Terminated'
  | 'AccessDenied'
  | 'Cancelled';

export interface InvocationRecord {
  readonly instanceId: string;
  status: InvocationStatus;
  exitCode: number;
  /** Already cut as the agent cuts it. */
  stdout: string;
  stderr: string;
  startedAt?: number;
  endedAt?: number;
}

export interface CommandRecord {
  readonly commandId: string;
  readonly documentName: string;
  readonly stepName: string;
  readonly comment: string;
  readonly parameters: Readonly<Record<string, readonly string[]>>;
  readonly requestedAt: number;
  readonly invocations: readonly InvocationRecord[];
  /** For a command that was not sent by instance id. It has no invocations while they are `resolving`. */
  readonly targets?: readonly object[];
  readonly resolving?: boolean;
}

/** Plain data, so that it can travel as JSON. Fields left out match everything. */
export type Fault =
  | {
      readonly kind: 'error';
      readonly service?: string;
      readonly action?: string;
      /** Part of the caller's ARN. */
      readonly principal?: string;
      /** Matching calls to let through first. */
      readonly skip?: number;
      /** How many calls fail: 1 unless given. */
      readonly times?: number;
      readonly code: string;
      readonly status?: number;
      /** With `after`, the call takes effect and only its reply is lost. */
      readonly when?: 'before' | 'after';
    }
  | { readonly kind: 'no-capacity'; readonly instanceType?: string; readonly zone?: string }
  | { readonly kind: 'fewer-instances'; readonly atMost: number; readonly times?: number }
  | { readonly kind: 'free-plan' }
  | SlowSnapshot;

/** A snapshot stays pending for so long, and then completes or fails. */
export interface SlowSnapshot {
  readonly kind: 'slow-snapshot';
  readonly seconds: number;
  readonly fails?: boolean;
  readonly volumeId?: string;
  readonly times?: number;
}

export interface Faults {
  add(fault: Fault): void;
  clear(): void;
}

/** In seconds. */
export interface Latency {
  readonly instanceRunning: number;
  /** From launch. */
  readonly ssmRegistration: number;
  readonly volumeCreate: number;
  readonly volumeAttach: number;
  readonly command: number;
}

export interface GatewayOptions {
  /** Holds moto's pid and log. */
  readonly directory: string;
  /** Not called before the first EC2 call that needs a host, since hosts need the gateway's port. */
  readonly hosts: () => Hosts;
  readonly port?: number;
  readonly log: (message: string) => void;
  readonly latency?: Partial<Latency>;
  /** Called when an instance has stopped or terminated. */
  readonly onStateChange?: (instanceId: string, state: string) => void;
  /** Enforces AWS's token buckets. */
  readonly rateLimits?: boolean;
  /** Lags as AWS does, and has the account settings that are hardest on a caller. */
  readonly hostile?: boolean;
}

export interface Gateway {
  readonly url: string;
  readonly port: number;
  readonly adminCredentials: Credentials;
  /** The same keys each time. The role need not exist until they are used. */
  credentialsFor(roleArn: string): Credentials;
  /** Checks a SigV4 signature, in the header or presigned. Throws an `AwsError` with status 403. */
  authenticate(request: RawRequest, signingName?: string): Promise<Principal>;
  /** Throws an `AwsError` with status 403, and logs the denial, unless the policies allow it. */
  authorize(principal: Principal, action: string, resource: string, context?: ConditionValues): Promise<void>;
  /** Works like `authorize`, for the actions that the service `via` takes on a key for its caller. */
  authorizeKey(principal: Principal, actions: readonly string[], keyId: string, via: string): Promise<void>;
  /** Says whether a login that ECR has given out, as `user:password`, may pull a repository's `manifests` or `blobs`. */
  readonly ecrAdmits: (login: string, repository: string, part: string) => Promise<boolean>;
  /** Opens a port of 127.0.0.1 that leads to a load balancer, as if from the address `from`. Returns that port. */
  readonly forwardToBalancer: (host: string, port: number, from?: string) => Promise<number>;
  /** Puts the other region's snapshots and keys in place of this region's. */
  readonly failOver: () => Promise<void>;
  addService(signingName: string, handler: ServiceHandler): void;
  readonly calls: readonly CallRecord[];
  readonly denials: readonly Denial[];
  readonly commands: readonly CommandRecord[];
  readonly faults: Faults;
  /** Ends moto too. The hosts are the caller's to close. */
  close(): Promise<void>;
}
