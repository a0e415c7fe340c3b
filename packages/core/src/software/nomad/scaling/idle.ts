import {
  jobOf,
  roomOn,
  takesWork,
  testFor,
  withAllocation,
  type Allocation,
  type Client,
  type Job,
  type Room,
} from '../fit.ts';
import { isSystem } from './template.ts';

/** Nomad may pack otherwise than Drover does on paper. Without this margin, a removal could block a job and be undone. */
const MARGIN = 0.1;

export const workIn = (allocations: readonly Allocation[]): Map<string, Allocation[]> =>
  Map.groupBy(
    allocations.filter(({ JobType }) => !isSystem(JobType)),
    ({ NodeID }) => NodeID,
  );

/** A drain would make a batch job start again, and would leave the data of a host volume behind. */
const canMove = (one: Allocation, { TaskGroups }: Job): boolean =>
  one.JobType === 'service' &&
  !Object.values(TaskGroups.find(({ Name }) => Name === one.TaskGroup)?.Volumes ?? {}).some(
    ({ Type }) => Type !== 'csi',
  );

interface Scene {
  readonly clients: readonly Client[];
  readonly allocations: readonly Allocation[];
  /** A client that runs a job which is not among these stays. */
  readonly jobs: readonly Job[];
}

/** Takes the candidates in turn, and gives those that could all go, with their work moved to the clients that stay. */
export function idleAmong(
  candidates: readonly Client[],
  scene: Scene,
  mayGo: (leaving: readonly Client[]) => boolean,
): Client[] {
  const [onClient, work] = [Map.groupBy(scene.allocations, ({ NodeID }) => NodeID), workIn(scene.allocations)];
  const jobs = new Map(scene.jobs.map((job) => [jobOf({ Namespace: job.Namespace, JobID: job.ID }), job]));
  const spareOn = (client: Client): Room => {
    const [all, free] = [roomOn(client), roomOn(client, onClient.get(client.ID))];
    return { ...free, cpu: free.cpu - all.cpu * MARGIN, memory: free.memory - all.memory * MARGIN };
  };
  // The likeliest to go are the last to get work.
  const targets = [...scene.clients.filter((one) => !candidates.includes(one)), ...candidates.toReversed()];
  const rooms = new Map(targets.filter(takesWork).map((client) => [client, spareOn(client)]));
  const [idle, receiving] = [[] as Client[], new Set<Client>()];

  function movesFrom(from: Client): Map<Client, Room> | undefined {
    const after = new Map<Client, Room>();
    for (const one of work.get(from.ID) ?? []) {
      const job = jobs.get(jobOf(one));
      const fits = job && canMove(one, job) ? testFor(one, from, job) : undefined;
      const target = fits && [...rooms].find(([to, room]) => to !== from && fits(to, after.get(to) ?? room));
      if (!target) return undefined;
      after.set(target[0], withAllocation(after.get(target[0]) ?? target[1], one));
    }
    return after;
  }

  for (const client of candidates) {
    const moves = receiving.has(client) || !mayGo([...idle, client]) ? undefined : movesFrom(client);
    if (!moves) continue;
    idle.push(client);
    rooms.delete(client);
    for (const [to, room] of moves) {
      rooms.set(to, room);
      receiving.add(to);
    }
  }
  return idle;
}
