import { digest } from '../../../digest.ts';
import { counted, someOf } from '../../../text.ts';
import type { Demand, Growth, Leeway } from '../../kit/scaling.ts';
import { jobOf, roomOn, takesWork, type Allocation, type Client, type Room } from '../fit.ts';
import { nameOf } from '../ledger.ts';
import { needOf, suitability, whyNoRoom, type Suitability, type Volume, type Waiting } from './suits.ts';
import { isSystem, type Template } from './template.ts';

export interface Scene {
  readonly templates: readonly Template[];
  readonly clients: readonly Client[];
  readonly allocations: readonly Allocation[];
  readonly volumes: readonly Volume[];
}

/** A node that is filled on paper: a new one, or one that runs only system jobs. */
interface Bin {
  readonly template: Template;
  readonly exists: boolean;
  zones: readonly string[];
  room: Room;
  /** The name of the job of each allocation that it gets. */
  readonly jobs: string[];
}

interface Option extends Suitability {
  readonly template: Template;
  readonly key: string;
  /** The key under which it is remembered that a running client has shown the group to be of no use. */
  readonly ruledOut: string;
}

const jobName = ({ job }: Waiting): string => nameOf({ namespace: job.Namespace, id: job.ID });

/** Nomad has found no room on the clients that have work. An empty one may just have come, so no other is added yet. */
function emptyBins({ templates, clients, allocations }: Scene): Bin[] {
  const onClient = Map.groupBy(allocations, ({ NodeID }) => NodeID);
  return clients.filter(takesWork).flatMap((client) => {
    const [template, own = []] = [templates.find(({ name }) => name === client.group), onClient.get(client.ID)];
    if (!template || !own.every(({ JobType }) => isSystem(JobType))) return [];
    return { template, exists: true, zones: [client.zone ?? ''], room: roomOn(client, own), jobs: [] };
  });
}

function optionsFor(scene: Scene, waiting: Waiting): Option[] {
  const { job, group, count } = waiting;
  const own = scene.allocations.filter(
    (one) => one.Namespace === job.Namespace && one.JobID === job.ID && one.TaskGroup === group.Name,
  );
  const running = new Set(own.map(({ NodeID }) => NodeID));
  const isSpread = [job, group].some(({ Constraints }) =>
    Constraints?.some(({ Operand }) => Operand === 'distinct_property'),
  );
  const options = scene.templates.map((template): Option => {
    const found = suitability(template, waiting, scene.volumes);
    const isProven = !isSpread && scene.clients.some(({ ID, group }) => group === template.name && running.has(ID));
    const settings = { ...template.group, count: 0, indexes: [], autoscale: undefined };
    const key = digest(job.Namespace, job.ID, job.Version, group.Name, count, template.name, settings).slice(0, 16);
    return { ...found, isSure: found.isSure || isProven, template, key, ruledOut: `${key}-seen` };
  });
  return options.sort((a, b) => Number(b.isSure) - Number(a.isSure));
}

function fill(bin: Bin, waiting: Waiting, zones: readonly string[], need: Room): void {
  const key = jobOf({ Namespace: waiting.job.Namespace, JobID: waiting.job.ID });
  const holds = [...new Set([...bin.room.holds, ...need.holds, key, key + waiting.group.Name])];
  bin.room = { cpu: bin.room.cpu - need.cpu, memory: bin.room.memory - need.memory, holds };
  bin.zones = bin.zones.filter((zone) => zones.includes(zone));
  bin.jobs.push(jobName(waiting));
}

/** Puts a task group's allocations into the bins, and opens new ones. Returns the options that took any, and what is left. */
function place(
  bins: Bin[],
  waiting: Waiting,
  options: readonly Option[],
  room: Map<string, number>,
): { spurning: Option[]; left: number } {
  const [need, spurning] = [needOf(waiting), new Set<Option>()];
  let left = waiting.count;
  for (let at = 0; left > 0; at++) {
    if (at === bins.length) {
      const { template } = options.find((one) => room.get(one.template.name)) ?? {};
      if (!template) break;
      room.set(template.name, (room.get(template.name) ?? 0) - 1);
      bins.push({ template, exists: false, zones: template.zones, room: template.room, jobs: [] });
    }
    const bin = bins[at];
    const option = options.find(
      ({ template, zones }) => template === bin?.template && bin.zones.some((zone) => zones.includes(zone)),
    );
    if (!bin || !option || whyNoRoom(bin.room, need)) continue;
    for (; left > 0 && !whyNoRoom(bin.room, need); left--) fill(bin, waiting, option.zones, need);
    if (bin.exists) spurning.add(option);
    // One node shows whether more would help.
    if (!option.isSure) left = 0;
  }
  return { spurning: [...spurning], left };
}

function growthOf(group: string, bins: readonly Bin[]): Growth {
  const all = bins.flatMap(({ jobs }) => jobs);
  const names = [...new Set(all)];
  const what = `${counted(all.length, 'allocation')} of the ${names.length > 1 ? 'jobs' : 'job'} ${someOf(names)}`;
  return {
    group,
    zones: bins.map(({ zones, template }, at) =>
      zones.length < template.zones.length ? zones[at % zones.length] : undefined,
    ),
    reason: `${what} ${all.length > 1 ? 'wait' : 'waits'} for room`,
  };
}

/** Packs the waiting allocations onto new nodes, the largest first. `needed` names the groups that they are meant for. */
export function growthFor(
  scene: Scene,
  all: readonly Waiting[],
  leeway: Pick<Leeway, 'room' | 'spurned'>,
): Omit<Demand, 'idle'> & { needed: Set<string> } {
  const [bins, room] = [emptyBins(scene), new Map(leeway.room)];
  const [spurning, notes, learning] = [[] as string[], new Set<string>(), [] as Option[]];
  for (const waiting of all.toSorted((a, b) => needOf(b).memory - needOf(a).memory)) {
    const options = optionsFor(scene, waiting);
    const isKnown = (key: string): boolean => leeway.spurned.has(key);
    const spurned = options.filter(
      ({ key, ruledOut, template }) => isKnown(key) || (!template.assumed && isKnown(ruledOut)),
    );
    // Such a client stays until that is remembered, or its group would grow for the same job as soon as it had gone.
    const shown = options.filter(
      ({ zones, template: { assumed } }) =>
        zones.length === 0 && assumed && suitability(assumed, waiting, scene.volumes).zones.length > 0,
    );
    learning.push(...shown.filter(({ ruledOut }) => !isKnown(ruledOut)));
    const usable = options.filter((one) => one.zones.length > 0 && !spurned.includes(one));
    const placed = place(bins, waiting, usable, room);
    spurning.push(
      ...spurned.flatMap(({ key, ruledOut }) => [key, ruledOut].filter(isKnown)),
      ...placed.spurning.map(({ key }) => key),
      ...shown.map(({ ruledOut }) => ruledOut),
    );
    const whyNot = (one: Option): string =>
      `${one.template.name}: ${one.zones.length > 0 ? 'a node of the group was of no use to it' : one.why}`;
    if (usable.length === 0)
      notes.add(
        `The job ${jobName(waiting)} waits, and no group with autoscale can run it (${options.slice(0, 5).map(whyNot).join('; ')}).`,
      );
    else if (placed.left > 0)
      notes.add(
        `The job ${jobName(waiting)} waits, and ${someOf(usable.map(({ template }) => template.name))} can grow no further now.`,
      );
  }
  const used = bins.filter(({ jobs }) => jobs.length > 0);
  const added = Map.groupBy(
    used.filter(({ exists }) => !exists),
    ({ template }) => template.name,
  );
  return {
    growth: [...added].map(([group, some]) => growthOf(group, some)),
    spurning,
    notes: [...notes],
    needed: new Set([...used, ...learning].map(({ template }) => template.name)),
  };
}
