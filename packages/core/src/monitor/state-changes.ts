import type { OperationRecord } from '../model/operations.ts';
import type { ClusterRecord } from '../model/records.ts';
import { PARTITION } from '../state/keys.ts';

interface Image {
  readonly data: { readonly S: string };
}

/** One record of the table's stream. */
export interface TableChange {
  readonly dynamodb: {
    readonly Keys: { readonly pk: { readonly S: string } };
    readonly OldImage?: Image;
    readonly NewImage?: Image;
  };
}

/** Users' rules match these fields: add to them, and never rename one. */
export interface StateChange {
  readonly type: 'Cluster State Change' | 'Operation State Change';
  readonly detail: {
    readonly cluster: string;
    readonly state: string;
    readonly previousState?: string;
    readonly operation: string;
    readonly clusterId?: string;
    readonly kind?: string;
    readonly seconds?: number;
    readonly failure?: { readonly code: string; readonly step?: string; readonly node?: string };
  };
}

const read = <T>(image: Image | undefined): T | undefined => image && (JSON.parse(image.data.S) as T);

function ofCluster(before?: ClusterRecord, after?: ClusterRecord): StateChange[] {
  const cluster = after ?? before;
  if (!cluster || before?.state === after?.state) return [];
  const gone = before?.state === 'releasing' ? 'released' : 'deleted';
  const states = { state: after?.state ?? gone, previousState: before?.state };
  const detail = { cluster: cluster.name, clusterId: cluster.id, operation: cluster.lastOperation, ...states };
  return [{ type: 'Cluster State Change', detail }];
}

/** An operation's record goes only when it expires, which is no news. */
function ofOperation(before?: OperationRecord, after?: OperationRecord): StateChange[] {
  if (!after || before?.state === after.state) return [];
  const { cluster, id, kind, state, startedAt, endedAt, failure } = after;
  const detail = {
    ...{ cluster, operation: id, kind, state, previousState: before?.state },
    seconds: endedAt ? (Date.parse(endedAt) - Date.parse(startedAt)) / 1000 : undefined,
    // The message and the log may quote the user's file, and far more people can read the bus than the API.
    failure: failure && { code: failure.code, step: failure.step, node: failure.node },
  };
  return [{ type: 'Operation State Change', detail }];
}

export function stateChangesIn({ dynamodb: { Keys, OldImage, NewImage } }: TableChange): StateChange[] {
  if (Keys.pk.S === PARTITION.clusters) return ofCluster(read(OldImage), read(NewImage));
  return Keys.pk.S.startsWith(PARTITION.operations('')) ? ofOperation(read(OldImage), read(NewImage)) : [];
}
