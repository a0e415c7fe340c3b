export const METRIC_NAMESPACE = 'Drover';

/** Each has the one dimension `stack`. Users' alarms depend on these names: never rename one. */
export const METRICS = {
  OperationSucceeded: 'Count',
  OperationFailed: 'Count',
  OperationDuration: 'Seconds',
  /** 1 or 0, from each scheduled check of a cluster. */
  ClusterDegraded: 'Count',
  /** Until the first of a cluster's certificates expires, from each scheduled check. */
  CertificateDaysLeft: 'Count',
} as const;

export type Metric = keyof typeof METRICS;

/** The cluster goes into the log line and is no dimension, as each value of a dimension is billed by the month. */
export type Measure = (metric: Metric, value: number, cluster: string) => void;
