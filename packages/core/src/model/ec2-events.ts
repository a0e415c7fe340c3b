export const STATE_CHANGE = 'EC2 Instance State-change Notification';
export const SPOT_WARNING = 'EC2 Spot Instance Interruption Warning';

/** One of those two, as EventBridge puts it in the queue. */
export interface Ec2Event {
  readonly 'detail-type': string;
  readonly detail: { readonly 'instance-id': string };
}

export interface QueueMessage {
  readonly messageId: string;
  readonly body: string;
}

/** What the Lambda `watch` gets: a batch from the queue, or a schedule's event, which has no records. */
export interface WatchedEvent {
  /** Set by the schedule of the check of demand. */
  readonly demand?: boolean;
  readonly Records?: readonly QueueMessage[];
}
