import * as z from 'zod';
import type { Records } from '../kit/session.ts';

const RECORD = 'workloads';

const job = z.object({
  namespace: z.string(),
  id: z.string(),
  role: z.enum(['job', 'controller', 'node']),
  /** The digest of the job as it was last rolled out in full. It is absent while a rollout is under way. */
  digest: z.string().optional(),
  /** Counts failed rollouts. */
  failures: z.number().default(0),
});

const stoppedJob = z.object({
  namespace: z.string(),
  id: z.string(),
  /** This is the version before the stop. */
  version: z.number(),
  /** It had the claim on the volume. */
  held: z.boolean(),
  batch: z.boolean(),
});

const volume = z.object({
  namespace: z.string(),
  id: z.string(),
  zone: z.string(),
  retain: z.boolean(),
  /** The cluster's tags when it was made, as Nomad refuses a change to a volume's parameters. */
  tags: z.array(z.string()),
  /** The settings that the volume was made with. They are absent until Nomad has confirmed the volume. */
  made: z.object({ volumeId: z.string(), size: z.number(), parameters: z.string() }).optional(),
  /** A restore has put another EBS volume in `made`, which Nomad may not have yet. */
  swapping: z.boolean().optional(),
  /** These jobs were stopped for the swap, and are still to be started. */
  stopped: z.array(stoppedJob).optional(),
});

const plugin = z.object({
  id: z.string(),
  defaultVersion: z.string(),
  deregisterOnDestroy: z.boolean(),
  /** The digest of the role that the controller was last given. A controller of release 0.1 uses its node's. */
  role: z.string().optional(),
});

const schema = z.object({
  jobs: z.array(job).default([]),
  volumes: z.array(volume).default([]),
  plugin: plugin.optional(),
  /** A digest of the Consul keys that each namespace may read. */
  scopes: z.string().optional(),
  /** Every namespace that a file has declared, with its last `consulKeys`. */
  namespaces: z.record(z.string(), z.object({ consulKeys: z.array(z.string()).optional() })).default({}),
});

export type LedgerJob = z.output<typeof job>;
export type StoppedJob = z.output<typeof stoppedJob>;
export type LedgerVolume = z.output<typeof volume>;

/** What Drover has put into Nomad. An entry is saved before the call that creates its subject. */
export type Ledger = z.output<typeof schema> & { save(): Promise<void> };

export async function openLedger(records: Records): Promise<Ledger> {
  const entries = (await records.recall(RECORD, schema)) ?? schema.parse({});
  const ledger: Ledger = { ...entries, save: () => records.record(RECORD, schema.parse(ledger)) };
  return ledger;
}

/** A restore takes the jobs back to the backup's time. The EBS volumes stay as they are now, and so do their entries. */
export function rewindLedger(key: string, then: unknown, now: unknown): unknown {
  if (key !== RECORD || now === undefined) return then;
  const [old, { volumes }] = [schema.parse(then ?? {}), schema.parse(now)];
  // The restored Nomad has a volume with the tags of its making, and refuses to grow it under others.
  const current = volumes.map((one) => ({ ...one, tags: old.volumes.find(same(one))?.tags ?? one.tags }));
  return { ...old, volumes: [...old.volumes.filter((one) => !volumes.some(same(one))), ...current] };
}

/** A job or a volume. */
export interface Scoped {
  readonly namespace: string;
  readonly id: string;
}

export const same =
  (one: Scoped) =>
  (other: Scoped): boolean =>
    one.namespace === other.namespace && one.id === other.id;

export const nameOf = ({ namespace, id }: Scoped): string => (namespace === 'default' ? id : `${namespace}/${id}`);

export const pathOf = (kind: 'job' | 'volume/csi', { namespace, id }: Scoped, part = ''): string =>
  `/v1/${kind}/${encodeURIComponent(id)}${part}?namespace=${encodeURIComponent(namespace)}`;
