import type { Failure, Problem } from '../errors.ts';
import type { Change } from '../model/change.ts';
import type { Endpoint } from '../model/cluster.ts';
import type { CostView } from '../model/cost.ts';
import type { Finding } from '../model/diagnosis.ts';
import type { OperationEvent, OperationRecord } from '../model/operations.ts';
import type { ClusterState, Health, NodePhase } from '../model/records.ts';
import type { ResourceChange } from '../model/review.ts';
import type { TokenView } from '../model/tokens.ts';
import type { Credentials } from '../software/kit/access.ts';

/**
 * The API's routes, each with the Lambda that serves it. The body of create, apply and plan is the cluster file as
 * JSON, with its includes filled in.
 */
export const ROUTES = {
  /** 202 OperationView */
  'POST /v1/clusters': 'write',
  /** 202 OperationView. `?plan=` names the plan that must still hold. Flags: upgrade, updateNodes, allowReplace, allowRemove, allowDowntime, deleteVolumes. */
  'PUT /v1/clusters/{name}': 'write',
  /** 200 PlanView */
  'POST /v1/clusters/{name}/plan': 'write',
  /** 202 OperationView. `?deleteVolumes=true` also removes the volumes that would be kept. */
  'DELETE /v1/clusters/{name}': 'write',
  /** 202 OperationView. It takes the flags of apply. */
  'POST /v1/clusters/{name}/nodes/{node}/replace': 'write',
  /** 202 OperationView. `?count=` is the size, within the group's `autoscale`. Plain machines may need `?allowRemove=true`. */
  'POST /v1/clusters/{name}/groups/{group}/scale': 'write',
  /** 202 OperationView. `?now=true` does not wait for the end of the round. */
  'POST /v1/clusters/{name}/cancel': 'write',
  /** 200 ClusterSpec: the last file that succeeded. Not under /v1/clusters, as a file may say more than a reader should see. */
  'GET /v1/files/{name}': 'write',
  /** 202 OperationView, whose id is the backup's. */
  'POST /v1/clusters/{name}/backups': 'write',
  /**
   * 202 OperationView. `?backup=` names another than the newest, `?volume=` restores one volume, `?part=` one Kubernetes
   * cluster, and `?plan=` names the plan that must still hold. It takes the flags of apply. With `?copy=true` the body is
   * the index of a copy that has been imported.
   */
  'POST /v1/clusters/{name}/restore': 'write',
  /** 200 PlanView. What a restore with this `?backup=`, `?volume=`, `?part=` or `?copy=` would change. */
  'POST /v1/clusters/{name}/restore/plan': 'write',
  /** 200 ImportView. The body is the opened index of a copy. */
  'PUT /v1/clusters/{name}/import': 'write',
  /** 202 OperationView. Gives a lost quorum back. `?plan=` names the plan that must still hold. It takes the flags of apply. */
  'POST /v1/clusters/{name}/recover': 'write',
  /** 200 PlanView. What a recovery would change. */
  'POST /v1/clusters/{name}/recover/plan': 'write',
  /** 202 OperationView. `?ca=true` replaces the CA too. A lone server needs `?allowDowntime=true`. */
  'POST /v1/clusters/{name}/rotate': 'write',
  /** 202 OperationView. A lone server needs `?allowDowntime=true`. */
  'POST /v1/clusters/{name}/patch': 'write',
  /** 202 OperationView. `?node=` looks at one node. The operation ends with its findings. */
  'POST /v1/clusters/{name}/diagnose': 'write',
  /** 200 ClusterSummary. Switches automatic repair off. */
  'POST /v1/clusters/{name}/pause': 'write',
  /** 200 ClusterSummary */
  'POST /v1/clusters/{name}/resume': 'write',
  /** 200 BackupList, newest first. Also of a cluster that has been deleted. `?backup=` gives that one alone. */
  'GET /v1/clusters/{name}/backups': 'read',
  /** 200 KeptVolumeView. `name` is that of the cluster that kept it. */
  'DELETE /v1/volumes/{name}/{id}': 'write',
  /** 200 KeptVolumeList. Paged like the clusters. */
  'GET /v1/volumes': 'read',
  /** 200 ClusterList. `?limit=`, and `?after=` with the last page's `next`. */
  'GET /v1/clusters': 'read',
  /** 200 ClusterView */
  'GET /v1/clusters/{name}': 'read',
  /** 200 OperationList, newest first. Paged like the clusters. */
  'GET /v1/clusters/{name}/operations': 'read',
  /** 200 OperationDetail. `?after=` with an event's id leaves out the events up to it. */
  'GET /v1/clusters/{name}/operations/{id}': 'read',
  /** 200 Credentials */
  'GET /v1/credentials/{name}': 'credentials',
  /** 200 Credentials. What a cluster under another stack needs to join this one, the CA's key among it. A GET would match the Credentials policy's `*`. */
  'POST /v1/credentials/{name}/joining': 'credentials',
  /** 200 ExportView. The body is `{ recipient }`, a PEM certificate. `?backup=` names another than the newest. */
  'POST /v1/credentials/{name}/export': 'credentials',
  /** 202 OperationView. Starts a release. With the `?receipt=` that came with its files, gives the cluster up for good. */
  'POST /v1/credentials/{name}/release': 'write',
  /** 200 ReleaseView. The files of the release `?operation=`, the CA's key among them. */
  'POST /v1/credentials/{name}/release/files': 'credentials',
  /** 200 Credentials. Gives what a scraper of the cluster's metrics needs. */
  'GET /v1/metrics-credentials/{name}': 'credentials',
  /** 200 CaView */
  'GET /v1/clusters/{name}/ca': 'credentials',
  /** 200 RoleView. What a tunnel needs. */
  'GET /v1/credentials/{name}/roles/{role}': 'credentials',
  /** 202 OperationView. Issues tokens of the role to the caller. `?lifetime=` asks for less than the role's longest. */
  'POST /v1/credentials/{name}/roles/{role}/tokens': 'write',
  /** 200 RoleTokens. How far that operation has come, and in the end its tokens. Only for who started it. */
  'GET /v1/credentials/{name}/roles/{role}/tokens/{id}': 'credentials',
  /** 202 OperationView. The operation ends with the tokens of roles, or those that fit `?id=`, `?role=` and `?holder=`. */
  'POST /v1/clusters/{name}/tokens/list': 'write',
  /** 202 OperationView. Revokes the tokens that fit `?id=`, `?role=` and `?holder=`, or with `?all=true` all of roles. */
  'POST /v1/clusters/{name}/tokens/revoke': 'write',
  /** 200 ClusterList. Paged like the clusters, with only those whose names start with the prefix. */
  'GET /v1/prefixes/{prefix}/clusters': 'read',
  /** 200 KeptVolumeList. Paged like the clusters, with only those kept from clusters of the prefix. */
  'GET /v1/prefixes/{prefix}/volumes': 'read',
  /** 202 OperationView. The file's cluster, and each that it joins, must have the prefix. */
  'POST /v1/prefixes/{prefix}/clusters': 'write',
  /** 202 OperationView. An apply within the prefix. `?plan=` names the plan that must still hold. */
  'PUT /v1/prefixes/{prefix}/clusters/{name}': 'write',
  /** 200 PlanView. A plan within the prefix. */
  'POST /v1/prefixes/{prefix}/clusters/{name}/plan': 'write',
  /** 202 OperationView. A restore within the prefix, with `?backup=`, `?volume=`, `?part=`, `?plan=` and the flags of apply. */
  'POST /v1/prefixes/{prefix}/clusters/{name}/restore': 'write',
  /** 200 PlanView. The plan of a restore within the prefix, with `?backup=`, `?volume=` and `?part=`. */
  'POST /v1/prefixes/{prefix}/clusters/{name}/restore/plan': 'write',
  /** 200 ImportView. An import within the prefix. */
  'PUT /v1/prefixes/{prefix}/clusters/{name}/import': 'write',
} as const;

/**
 * IAM sees only a request's path. A route that can reach clusters other than the one in its path has a second form that
 * names a prefix, and a grant for a prefix allows only that one.
 */
export const hasPrefixedForm = (route: string): boolean => route.replace('/v1/', '/v1/prefixes/{prefix}/') in ROUTES;

export type Route = keyof typeof ROUTES;
export type ApiFunction = (typeof ROUTES)[Route];
export type RouteOf<F extends ApiFunction> = { [R in Route]: (typeof ROUTES)[R] extends F ? R : never }[Route];

export interface ApiRequest {
  readonly path: Readonly<Record<string, string | undefined>>;
  readonly query: Readonly<Record<string, string | undefined>>;
  readonly body?: string;
  /** The ARN of who signed the request. */
  readonly caller: string;
}

export interface ApiResponse {
  readonly status: number;
  readonly body: unknown;
}

/** The body of every error, sent as application/problem+json. */
export interface ProblemDocument {
  readonly status: number;
  readonly code: string;
  readonly title: string;
  readonly hint: string;
  readonly problems?: readonly Problem[];
  /** The id of a repair, a scaling or other upkeep that is in the way. Once that has ended, send the request again. */
  readonly waitFor?: string;
}

export interface PlanView {
  readonly id: string;
  readonly changes: readonly Change[];
  /** What comes and goes in the account. Only the plan of an apply has it. */
  readonly resources?: readonly ResourceChange[];
  /** In how many rounds the nodes change, unless their jobs ask for more. Only the plan of an apply has it. */
  readonly rounds?: number;
  readonly cost?: CostView;
  /** The id of a repair, a scaling or other upkeep that is running, so that the plan may not hold. */
  readonly waitFor?: string;
  /** What else to know, such as the quotas and releases that could not be checked. */
  readonly notes?: readonly string[];
}

export type OperationView = OperationRecord;

export interface OperationDetail extends OperationView {
  readonly events: readonly OperationEvent[];
  readonly findings?: readonly Finding[];
  /** The tokens that it has listed or revoked, without their secrets. */
  readonly tokens?: readonly TokenView[];
}

export interface CaView {
  /** One or more certificates, as PEM. */
  readonly certificate: string;
}

export interface ReleaseNotes {
  /** What Drover will no longer do. */
  readonly ended: readonly string[];
  readonly expiries: readonly { readonly what: string; readonly at: string }[];
  /** What the cluster still uses of the stack. */
  readonly needs: readonly { readonly arn: string; readonly why: string }[];
  readonly advice: readonly string[];
}

export interface ReleaseFiles {
  readonly stage: 'ready';
  /** Send it back once all of this answer is safely stored. */
  readonly receipt: string;
  /** How many the Terraform files import. */
  readonly resources: number;
  readonly credentials: Credentials;
  /** The contents by relative path. */
  readonly files: Readonly<Record<string, string>>;
  readonly notes: ReleaseNotes;
}

/** It is `over` once the receipt has come, or the operation has ended. */
export type ReleaseView = ReleaseFiles | { readonly stage: 'listing' } | { readonly stage: 'over' };

export interface RoleView {
  /** The cluster's name. */
  readonly name: string;
  readonly role: string;
  readonly maxLifetime: string;
  /** Those of the software for which the role has a policy. */
  readonly endpoints: readonly Endpoint[];
  /** The servers behind those endpoints. */
  readonly nodes: readonly Pick<NodeView, 'name' | 'instanceId' | 'roles'>[];
  readonly caCertificate: string;
  /** The Session Manager document that the role's grant allows. */
  readonly sessionDocument: string;
}

export interface RoleTokens extends Pick<OperationView, 'id' | 'state'> {
  readonly failure?: Failure;
  /** The tokens last at least until then. */
  readonly expiresAt?: string;
  readonly credentials?: Credentials;
}

export interface BackupView {
  readonly id: string;
  readonly takenAt: string;
  readonly expiresAt: string;
  readonly reason: 'request' | 'schedule' | 'creation' | 'change';
  /** The software whose state it holds. */
  readonly software: readonly string[];
  readonly bytes: number;
  /** The size of each snapshot, by its name in `software`. */
  readonly softwareBytes?: Readonly<Record<string, number>>;
  /** How many EBS snapshots it has. */
  readonly volumes: number;
  /** It is `pending` while EBS is still copying a snapshot, which may yet fail. */
  readonly state: 'whole' | 'partial' | 'pending';
  readonly failed: readonly { readonly name: string; readonly reason: string }[];
  /** What the file does not have backed up. */
  readonly leftOut?: readonly string[];
  /** A list of very many has them only for its newest backups. */
  readonly snapshots?: readonly SnapshotView[];
  /** Where `backups.copyTo` has a finished copy of it, and what that cannot restore. */
  readonly copied?: { readonly to: string; readonly notes: readonly string[] };
}

export interface SnapshotView {
  /** NODE/VOLUME, or a CSI volume's name alone. */
  readonly name: string;
  readonly node?: string;
  readonly volume: string;
  readonly snapshotId: string;
  readonly state: 'pending' | 'completed' | 'error';
}

export interface ExportView {
  readonly id: string;
  readonly takenAt: string;
  /** The copy's index, sealed to the recipient, as base64. */
  readonly index: string;
  /** The copy's other files, each with a presigned URL. */
  readonly files: readonly { readonly name: string; readonly sha256: string; readonly url: string }[];
  /** What the copy cannot restore. */
  readonly notes: readonly string[];
}

export interface ImportView {
  /** The backup's id in this stack. */
  readonly id: string;
  /** Each of the copy's files but its index is to be sent to its presigned URL. */
  readonly uploads: readonly { readonly name: string; readonly url: string }[];
}

export interface BackupList {
  readonly backups: readonly BackupView[];
}

export interface OperationList {
  readonly operations: readonly OperationView[];
  readonly next?: string;
}

export interface ClusterSummary {
  readonly name: string;
  readonly state: ClusterState;
  readonly createdAt: string;
  readonly lastOperation: string;
  readonly paused?: boolean;
}

export interface ClusterList {
  readonly clusters: readonly ClusterSummary[];
  readonly next?: string;
}

export interface VolumeView {
  readonly name: string;
  readonly volumeId?: string;
  readonly size?: number;
  readonly zone?: string;
  readonly device?: string;
  readonly path?: string;
  readonly mount?: string;
  readonly retain: boolean;
}

export interface KeptVolumeView {
  readonly volumeId: string;
  readonly cluster: string;
  readonly name: string;
  readonly size?: number;
  readonly zone?: string;
  readonly keptAt: string;
  /** A file named it by its id. Deleting it only lets go of the secrets that it needs, and leaves the volume. */
  readonly brought?: boolean;
}

export interface KeptVolumeList {
  readonly volumes: readonly KeptVolumeView[];
  readonly next?: string;
}

/** What the latest check found on a node. It is `unknown` for an instance that has been launched since. */
export interface NodeHealthView {
  readonly state: 'healthy' | 'unhealthy' | 'unknown';
  readonly reason?: string;
  /** When the node last answered a check. For one with no SSM agent, when EC2 last showed it running. */
  readonly seenAt?: string;
}

export interface NodeView {
  readonly name: string;
  readonly group: string;
  readonly state: NodePhase;
  readonly health: NodeHealthView;
  /** True if the latest check found updates that wait for a reboot. */
  readonly needsReboot?: boolean;
  readonly roles: readonly string[];
  readonly instanceId?: string;
  readonly instanceType?: string;
  readonly zone?: string;
  readonly privateIp?: string;
  readonly publicIp?: string;
  readonly volumes: readonly VolumeView[];
}

export interface AutoscaledGroupView {
  readonly name: string;
  readonly size: number;
  readonly min: number;
  readonly max: number;
  /** Why scaling has last failed, and from when it is tried again. */
  readonly backOff?: { readonly reason: string; readonly until: string };
}

export interface ScalingView {
  readonly groups: readonly AutoscaledGroupView[];
  /** When demand was last checked. */
  readonly checkedAt?: string;
  /** Says why waiting jobs get no node. */
  readonly notes: readonly string[];
}

export interface ClusterView extends ClusterSummary {
  /** Only a cluster with `autoscale` has it. */
  readonly scaling?: ScalingView;
  readonly health?: Health;
  readonly versions: Readonly<Record<string, string>>;
  readonly nodes: readonly NodeView[];
  /** Volumes that belong to no node, such as those made through CSI. */
  readonly volumes: readonly VolumeView[];
  readonly endpoints: readonly Endpoint[];
}
