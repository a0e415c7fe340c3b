import { findInstancesById } from '../aws/ec2-listings.ts';
import type { Ec2 } from '../aws/ec2.ts';
import { SPOT_WARNING, type Ec2Event, type QueueMessage } from '../model/ec2-events.ts';
import { mapConcurrently } from '../model/together.ts';
import type { Runtime } from '../runtime.ts';
import { TAG, tagValue } from '../tags.ts';

/** Lambda leaves the messages that are named here in the queue, to be delivered again, and deletes the rest. */
export interface BatchOutcome {
  readonly batchItemFailures: readonly { readonly itemIdentifier: string }[];
}

interface Deps extends Runtime {
  readonly ec2: Pick<Ec2, 'DescribeInstances'>;
}

/** `interrupted` are the cluster's spot instances that EC2 is about to take back. */
type Check = (cluster: string, interrupted: ReadonlySet<string>) => Promise<void>;

interface Notice {
  readonly messageId: string;
  /** Undefined if the message is no event of EC2's. */
  readonly instanceId?: string;
  readonly isWarning?: boolean;
}

function noticeIn({ messageId, body }: QueueMessage): Notice {
  try {
    const event = JSON.parse(body) as Ec2Event;
    return { messageId, instanceId: event.detail['instance-id'], isWarning: event['detail-type'] === SPOT_WARNING };
  } catch {
    return { messageId };
  }
}

/** EC2's events carry no tags, so they come for every instance of the account. */
async function clustersByInstance({ ec2, settings }: Deps, notices: readonly Notice[]): Promise<Map<unknown, string>> {
  const ids = notices.flatMap(({ instanceId }) => instanceId ?? []);
  const ours = { Name: `tag:${TAG.stack}`, Values: [settings.stack] };
  const found = await findInstancesById(ec2, ids, [ours]);
  return new Map(found.map(({ InstanceId, Tags }) => [InstanceId, tagValue(Tags, TAG.cluster) ?? '']));
}

/** Checks each cluster that a batch concerns once. Those with a spot warning go first, as they have two minutes. */
export async function checkConcerned(
  deps: Deps,
  messages: readonly QueueMessage[],
  check: Check,
): Promise<BatchOutcome> {
  const notices = messages.map(noticeIn).sort((a, b) => Number(b.isWarning ?? 0) - Number(a.isWarning ?? 0));
  const failed = notices.filter(({ instanceId }) => !instanceId);
  if (failed.length > 0) deps.log.error('The queue holds messages that are no events of EC2', { count: failed.length });
  const clusters = await clustersByInstance(deps, notices);
  const byCluster = Map.groupBy(notices, ({ instanceId }) => clusters.get(instanceId));
  await mapConcurrently(4, [...byCluster], async ([cluster, own]) => {
    if (!cluster) return;
    const interrupted = own.flatMap(({ instanceId = '', isWarning }) => (isWarning ? instanceId : []));
    await check(cluster, new Set(interrupted)).catch((error: unknown) => {
      deps.log.error('The check failed', { cluster, error: error instanceof Error ? error.stack : String(error) });
      failed.push(...own);
    });
  });
  return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}
