import * as z from 'zod';

const constraints = z.array(z.object({ LTarget: z.string().nullish(), Operand: z.string().nullish() })).nullish();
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

const taskGroup = z.object({
  Name: z.string(),
  Constraints: constraints,
  Networks: z.array(z.object({ ReservedPorts: ports })).nullish(),
  Volumes: z.record(z.string(), z.object({ Type: z.string() })).nullish(),
  Tasks: z.array(z.object({ Constraints: constraints })),
});
export const jobSchema = z.object({
  ID: z.string(),
  Namespace: z.string(),
  Constraints: constraints,
  TaskGroups: z.array(taskGroup),
});

export type Allocation = z.output<typeof allocationSchema>;
export type Job = z.output<typeof jobSchema>;
/** A client of another cluster has no group and no zone. */
export type Client = z.output<typeof clientSchema> & { readonly group?: string; readonly zone?: string };

export const jobOf = ({ Namespace, JobID }: Allocation): string => JSON.stringify([Namespace, JobID]);
export const copyOf = (one: Allocation): string => jobOf(one) + one.TaskGroup;

/** What is free on a client. `holds` has its ports, and the jobs and task groups that it runs. */
interface Room {
  readonly cpu: number;
  readonly memory: number;
  readonly holds: readonly (string | number)[];
}

function withAllocation(room: Room, one: Allocation): Room {
  const { Tasks, Shared } = one.AllocatedResources ?? {};
  const tasks = Object.values(Tasks ?? {});
  return {
    cpu: tasks.reduce((left, { cpu }) => left - cpu, room.cpu),
    memory: tasks.reduce((left, { memory }) => left - memory, room.memory),
    holds: [...room.holds, jobOf(one), copyOf(one), ...(Shared?.Ports ?? []).map(({ Value }) => Value)],
  };
}

/**
 * Gives the test of whether another client can take an allocation, or undefined if none ever could. It errs towards no:
 * a job that chooses among clients is trusted to run only in the group that has it now.
 */
function testFor(one: Allocation, from: Client, job?: Job): ((to: Client, room: Room) => boolean) | undefined {
  const group = job?.TaskGroups.find(({ Name }) => Name === one.TaskGroup);
  const rules = [job, group, ...(group?.Tasks ?? [])].flatMap((owner) => owner?.Constraints ?? []);
  const names = (pattern: RegExp): boolean => rules.some(({ LTarget }) => pattern.test(LTarget ?? ''));
  if (rules.some(({ LTarget, Operand }) => LTarget?.includes('unique.') && /^(==?|is)$/.test(Operand ?? '')))
    return undefined;
  const volumes = Object.values(group?.Volumes ?? {}).map(({ Type }) => Type);
  const inZone = volumes.includes('csi') || names(/zone/);
  // Nomad itself adds constraints on the versions of Consul and Vault, and on CNI plugins.
  const inGroup = volumes.includes('host') || names(/^\$\{(?!attr\.(consul|vault|nomad|plugins)\.)/);
  const isApart = (given: typeof rules | null = []): boolean =>
    (given ?? []).some(({ Operand }) => Operand?.startsWith('distinct_'));
  const alone = [
    ...(isApart(job?.Constraints) ? [jobOf(one)] : isApart(group?.Constraints) ? [copyOf(one)] : []),
    ...(group?.Networks ?? []).flatMap(({ ReservedPorts }) => ReservedPorts ?? []).map(({ Value }) => Value),
  ];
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
  const roomOn = ({ ID, NodeResources: all, ReservedResources: reserved }: Client): Room =>
    (onClient.get(ID) ?? []).reduce(withAllocation, {
      cpu: all.cpu - reserved.cpu,
      memory: all.memory - reserved.memory,
      holds: [],
    });
  const staying = clients.filter(
    ({ ID, Status, SchedulingEligibility }) =>
      Status === 'ready' && SchedulingEligibility === 'eligible' && !leaving.includes(ID),
  );
  let rooms = new Map(staying.map((client) => [client, roomOn(client)]));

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
