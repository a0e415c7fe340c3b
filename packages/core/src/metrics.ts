/** Of the events on the account's default bus. */
export const EVENT_SOURCE = 'drover';

export const METRIC_NAMESPACE = 'Drover';

/** Each has the dimensions `service`, which is "drover", and `stack`. Users' alarms depend on these names: never rename one. */
export const METRICS = {
  OperationSucceeded: 'Count',
  OperationFailed: 'Count',
  OperationDuration: 'Seconds',
  /** 1 or 0, from each scheduled check of a cluster. */
  ClusterDegraded: 'Count',
  /** Until the first of a cluster's certificates expires, from each scheduled check. */
  CertificateDaysLeft: 'Count',
  /** 1 if that is less than a quarter of their lifetime, long after the renewal was due; else 0. */
  CertificateExpiring: 'Count',
} as const;

export type Metric = keyof typeof METRICS;

/** The cluster goes into the log line and is no dimension, as each value of a dimension is billed by the month. */
export type Measure = (metric: Metric, value: number, cluster: string) => void;
