import * as z from 'zod';

const word = z.string().nullish();
const constraint = z.object({ LTarget: word, RTarget: word, Operand: word });
const constraints = z.array(constraint).nullish();
const ports = z.array(z.object({ Value: z.number() })).nullish();
const resources = z
  .object({
    Cpu: z.object({ CpuShares: z.number() }).nullish(),
    Memory: z.object({ MemoryMB: z.number() }).nullish(),
  })
  .nullish()
  .transform((given) => ({ cpu: given?.Cpu?.CpuShares ?? 0, memory: given?.Memory?.MemoryMB ?? 0 }));

export const allocationSchema = z.object({
  NodeID: z.string(),
  Namespace: z.string(),
  JobID: z.string(),
  JobType: z.string(),
  TaskGroup: z.string(),
  ClientStatus: z.string(),
  AllocatedResources: z
    .object({ Tasks: z.record(z.string(), resources).nullish(), Shared: z.object({ Ports: ports }).nullish() })
    .nullish(),
});

export const clientSchema = z.object({
  ID: z.string(),
  Status: z.string(),
  SchedulingEligibility: z.string(),
  Datacenter: z.string(),
  NodePool: z.string().optional(),
  NodeResources: resources,
  ReservedResources: resources,
});

const amount = z.number().nullish();
const task = z.object({
  Driver: word,
  Constraints: constraints,
  Lifecycle: z.object({ Sidecar: z.boolean().nullish() }).nullish(),
  Resources: z
    .object({ CPU: amount, Cores: amount, MemoryMB: amount, Devices: z.array(z.unknown()).nullish() })
    .nullish(),
});
const taskGroup = z.object({
  Name: z.string(),
  Constraints: constraints,
  Networks: z.array(z.object({ ReservedPorts: ports })).nullish(),
  Volumes: z
    .record(z.string(), z.object({ Type: z.string(), Source: word, PerAlloc: z.boolean().nullish() }))
    .nullish(),
  Tasks: z.array(task),
});
export const jobSchema = z.object({
  ID: z.string(),
  Namespace: z.string(),
  Type: word,
  Version: amount,
  Datacenters: z.array(z.string()).nullish(),
  NodePool: word,
  Constraints: constraints,
  TaskGroups: z.array(taskGroup),
});

export type Allocation = z.output<typeof allocationSchema>;
export type Job = z.output<typeof jobSchema>;
export type TaskGroup = z.output<typeof taskGroup>;
export type Constraint = z.output<typeof constraint>;
/** A client of another cluster has no group and no zone. */
export type Client = z.output<typeof clientSchema> & { readonly group?: string; readonly zone?: string };

export const jobOf = ({ Namespace, JobID }: Pick<Allocation, 'Namespace' | 'JobID'>): string =>
  JSON.stringify([Namespace, JobID]);
export const copyOf = (one: Allocation): string => jobOf(one) + one.TaskGroup;

/** What is free on a client. `holds` has its ports, and the jobs and task groups that it runs. */
export interface Room {
  readonly cpu: number;
  readonly memory: number;
  readonly holds: readonly (string | number)[];
}

export function withAllocation(room: Room, one: Allocation): Room {
  const { Tasks, Shared } = one.AllocatedResources ?? {};
  const tasks = Object.values(Tasks ?? {});
  return {
    cpu: tasks.reduce((left, { cpu }) => left - cpu, room.cpu),
    memory: tasks.reduce((left, { memory }) => left - memory, room.memory),
    holds: [...room.holds, jobOf(one), copyOf(one), ...(Shared?.Ports ?? []).map(({ Value }) => Value)],
  };
}

export const roomOn = (
  { NodeResources: all, ReservedResources: reserved }: Client,
  running: readonly Allocation[] = [],
): Room =>
  running.reduce(withAllocation, { cpu: all.cpu - reserved.cpu, memory: all.memory - reserved.memory, holds: [] });

export const takesWork = ({ Status, SchedulingEligibility }: Client): boolean =>
  Status === 'ready' && SchedulingEligibility === 'eligible';

export const constraintsOn = (job?: Job, group?: TaskGroup): Constraint[] =>
  [job, group, ...(group?.Tasks ?? [])].flatMap((owner) => owner?.Constraints ?? []);

/** Lists what an allocation of this task group must have to itself on a client, as `Room.holds` names it. */
export function exclusiveOf(job: Job, group: TaskGroup): Room['holds'] {
  const isApart = ({ Constraints }: Job | TaskGroup): boolean =>
    (Constraints ?? []).some(({ Operand }) => Operand?.startsWith('distinct_'));
  const key = jobOf({ Namespace: job.Namespace, JobID: job.ID });
  return [
    ...(isApart(job) ? [key] : isApart(group) ? [key + group.Name] : []),
    ...(group.Networks ?? []).flatMap(({ ReservedPorts }) => ReservedPorts ?? []).map(({ Value }) => Value),
  ];
}

/**
 * Gives the test of whether another client can take an allocation, or undefined if none ever could. It errs towards no:
 * a job that chooses among clients is trusted to run only in the group that has it now.
 */
export function testFor(one: Allocation, from: Client, job?: Job): ((to: Client, room: Room) => boolean) | undefined {
  const group = job?.TaskGroups.find(({ Name }) => Name === one.TaskGroup);
  const rules = constraintsOn(job, group);
  const names = (pattern: RegExp): boolean => rules.some(({ LTarget }) => pattern.test(LTarget ?? ''));
  if (rules.some(({ LTarget, Operand }) => LTarget?.includes('unique.') && /^(==?|is)$/.test(Operand ?? '')))
    return undefined;
  const volumes = Object.values(group?.Volumes ?? {}).map(({ Type }) => Type);
  const inZone = volumes.includes('csi') || names(/zone/);
  // Nomad itself adds constraints on the versions of Consul and Vault, and on CNI plugins.
  const inGroup = volumes.includes('host') || names(/^\$\{(?!attr\.(consul|vault|nomad|plugins)\.)/);
  const alone = job && group ? exclusiveOf(job, group) : [];
  return (to, room) => {
    if (to.Datacenter !== from.Datacenter || to.NodePool !== from.NodePool) return false;
    if ((inGroup && to.group !== from.group) || (inZone && to.zone !== from.zone)) return false;
    const { cpu, memory } = withAllocation({ ...room, holds: [] }, one);
    return cpu >= 0 && memory >= 0 && !alone.some((item) => room.holds.includes(item));
  };
}

/** Moves the leaving clients' services to the others, on paper, and gives the ids of those whose services do not fit. */
export function crowdedAmong(
  leaving: readonly string[],
  clients: readonly Client[],
  allocations: readonly Allocation[],
  jobs: readonly Job[],
): string[] {
  const onClient = Map.groupBy(allocations, ({ NodeID }) => NodeID);
  const staying = clients.filter((client) => takesWork(client) && !leaving.includes(client.ID));
  let rooms = new Map(staying.map((client) => [client, roomOn(client, onClient.get(client.ID))]));

  function empties(from: Client): boolean {
    const after = new Map(rooms);
    for (const one of (onClient.get(from.ID) ?? []).filter(({ JobType }) => JobType === 'service')) {
      const job = jobs.find(({ ID, Namespace }) => ID === one.JobID && Namespace === one.Namespace);
      const fits = testFor(one, from, job);
      if (!fits) continue;
      const target = [...after].find(([to, room]) => fits(to, room));
      if (!target) return false;
      after.set(target[0], withAllocation(target[1], one));
    }
    rooms = after;
    return true;
  }
  return clients.filter((client) => leaving.includes(client.ID) && !empties(client)).map(({ ID }) => ID);
}
