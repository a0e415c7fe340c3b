import * as z from 'zod';
import type { Records } from '../../kit/session.ts';
import { whyUnplaced, type Allocation, type Observed } from '../jobs/observe.ts';

/*
 * Nomad stops a copy before it starts the successor. So a job is first lent as many spare copies as the leaving clients
 * run, by raising its counts, and goes back to its earlier version once those clients' copies have stopped.
 */

const RECORD = 'spare copies';
/** Each group's new count makes a version. Nomad keeps six, and the one to go back to must be among them. */
const MOST_GROUPS = 5;

const loanSchema = z.object({
  namespace: z.string(),
  id: z.string(),
  /** The operation that made it. Any other only takes it back. */
  operation: z.string(),
  /** The job's version before the loan. */
  version: z.number(),
  groups: z.array(z.object({ name: z.string(), count: z.number(), spare: z.number() })),
  /** The clients whose copies may stop. It is absent until the spare copies are healthy. */
  relieves: z.array(z.string()).optional(),
});
export type Loan = z.output<typeof loanSchema>;

export const openLoans = async (records: Records): Promise<Loan[]> =>
  (await records.recall(RECORD, z.array(loanSchema))) ?? [];
/** A loan is saved before its job is changed. */
export const saveLoans = (records: Records, loans: readonly Loan[]): Promise<void> => records.record(RECORD, loans);

const flag = z.boolean().nullish();
const taskGroup = z.looseObject({
  Name: z.string(),
  Count: z.number().default(1),
  Update: z.object({ Canary: z.number().nullish() }).nullish(),
  Disconnect: z.object({ Replace: flag }).nullish(),
  EphemeralDisk: z.object({ Sticky: flag, Migrate: flag }).nullish(),
  Volumes: z.record(z.string(), z.object({ ReadOnly: flag, PerAlloc: flag })).nullish(),
  Tasks: z.array(z.looseObject({ CSIPluginConfig: z.unknown().optional() })),
});
export const jobSchema = z.object({
  Version: z.number(),
  JobModifyIndex: z.number().optional(),
  Stop: z.boolean(),
  TaskGroups: z.array(taskGroup),
});
export type Job = z.output<typeof jobSchema>;
export type TaskGroup = z.output<typeof taskGroup>;

/** Says why one copy more could do harm, or would be of no use. */
export function whyNoSpare(group: TaskGroup): string | undefined {
  const { Count, Update, Disconnect, EphemeralDisk, Volumes, Tasks } = group;
  if (Object.values(Volumes ?? {}).some(({ ReadOnly, PerAlloc }) => !ReadOnly || PerAlloc)) return 'it has a volume';
  if (EphemeralDisk?.Sticky || EphemeralDisk?.Migrate) return 'its disk moves with it';
  if (Tasks.some(({ CSIPluginConfig }) => CSIPluginConfig)) return 'it is a CSI plugin';
  if (Disconnect?.Replace === false) return 'it forbids a second copy with `disconnect.replace`';
  if (/NOMAD_ALLOC_(INDEX|NAME)/.test(JSON.stringify(group))) return 'its copies go by their numbers';
  return Count === 1 && !Update?.Canary ? 'it runs alone, and has no `update.canary` to allow a second' : undefined;
}

/** `leaving` names the task group of each copy that has to move. */
export const groupsToLend = (job: Job, leaving: readonly string[]): Loan['groups'] =>
  job.TaskGroups.filter((group) => !whyNoSpare(group))
    .map(({ Name, Count }) => ({ name: Name, count: Count, spare: leaving.filter((name) => name === Name).length }))
    .filter(({ count, spare }) => count > 0 && spare > 0)
    .slice(0, MOST_GROUPS);

export const raisedIn = (loan: Loan, job: Job): Loan['groups'] =>
  loan.groups.filter(({ name, count, spare }) =>
    job.TaskGroups.some(({ Name, Count }) => Name === name && Count === count + spare),
  );

/** Gives the groups that have their spare copies, or undefined if someone else has changed the job. */
export function lentIn(loan: Loan, job: Job): Loan['groups'] | undefined {
  const lent = raisedIn(loan, job);
  return !job.Stop && job.Version === loan.version + lent.length ? lent : undefined;
}

export const copiesIn = ({ allocations }: Observed, { groups }: Loan): Allocation[] =>
  allocations.filter(
    ({ TaskGroup, DesiredStatus, NextAllocation }) =>
      DesiredStatus === 'run' && !NextAllocation && groups.some(({ name }) => name === TaskGroup),
  );

export const isHealthy = (one: Allocation): boolean =>
  one.ClientStatus === 'running' && one.DeploymentStatus?.Healthy === true;
export const hasFailed = (one: Allocation): boolean =>
  one.ClientStatus === 'failed' || one.DeploymentStatus?.Healthy === false;

export type Standing =
  | { readonly state: 'covered' | 'waiting' }
  | { readonly state: 'due'; readonly group: Loan['groups'][number] }
  | { readonly state: 'out'; readonly reason: string };

/** Judges whether the job can do without its copies on the clients that leave. */
export function standingOf(loan: Loan, job: Job, observed: Observed, leaving: readonly string[]): Standing {
  const lent = lentIn(loan, job);
  if (!lent) return { state: 'out', reason: 'it has been changed meanwhile' };
  const unplaced = whyUnplaced(observed);
  if (unplaced) return { state: 'out', reason: `there is no room (${unplaced})` };
  const staying = copiesIn(observed, loan).filter(({ NodeID }) => !leaving.includes(NodeID));
  const deployment = observed.deployments.find(({ JobVersion }) => JobVersion === job.Version);
  if (staying.some(hasFailed) || /failed|cancelled/.test(deployment?.Status ?? ''))
    return { state: 'out', reason: 'it is not healthy' };
  if (/manual promotion/.test(deployment?.StatusDescription ?? ''))
    return { state: 'out', reason: 'its canaries wait for your promotion' };

  const group = loan.groups.find((one) => !lent.includes(one));
  // Nomad refuses a new count during a deployment, and the last count starts one as soon as it is evaluated.
  const isBusy = deployment
    ? deployment.Status !== 'successful'
    : observed.evaluations.some(({ Status }) => Status === 'pending');
  if (group) return isBusy ? { state: 'waiting' } : { state: 'due', group };
  const healthy = staying.filter(isHealthy);
  const isShort = lent.some(({ name, count }) => healthy.filter(({ TaskGroup }) => TaskGroup === name).length < count);
  return { state: isShort ? 'waiting' : 'covered' };
}
