import { randomUUID } from 'node:crypto';
import type { HostView } from '../program.ts';
import type { Constraint, Group, Job, Service, Task } from './nomad-job.ts';

/** Every simulated client counts as an m5.large. */
export const MEMORY_MB = 8192;

export interface Client {
  readonly id: string;
  readonly name: string;
  readonly host: HostView;
  readonly datacenter: string;
  readonly pool: string;
  readonly firstPort: number;
  readonly privileged: boolean;
  readonly hostVolumes: readonly string[];
  /** By the target that a constraint names, such as `${node.class}`. */
  readonly attributes: Readonly<Record<string, string | undefined>>;
  /** Why a workload on it cannot log in to Consul. */
  whyNoLogin(): string | undefined;
}

export interface Allocation {
  readonly id: string;
  readonly client: Client;
  readonly group: Group;
  readonly port: number;
  /** The number in its name, which is the lowest that its group had free. */
  readonly ordinal: number;
  readonly failure: string | undefined;
  /** The Raft index at which it was made. */
  readonly index: number;
  /** As its client last reported. */
  status: 'pending' | 'running' | 'complete';
  /** The servers want it stopped, and wait for its client to confirm that. */
  stopping?: boolean;
  readonly restored?: boolean;
}

export interface Registered {
  readonly job: Job & { Namespace: string };
  version: number;
  /** By version: the counts that scaling has put in the place of the job's own. */
  scaled?: Readonly<Record<number, Readonly<Record<string, number>>>>;
  stopped: boolean;
  allocations: Allocation[];
  /** Why a group could not be placed, in the form of an evaluation's FailedTGAllocs. */
  unplaced: Record<string, object>;
}

export interface Volume {
  readonly ID: string;
  readonly Namespace: string;
  readonly PluginID: string;
  ExternalID?: string;
  readonly RequestedTopologies?: { readonly Required?: readonly object[] };
  Topologies?: readonly object[];
}

export const countOf = ({ scaled, version }: Registered, { Name, Count = 1 }: Group): number =>
  scaled?.[version]?.[Name] ?? Count;

export const servicesOf = (group: Group): Service[] => [group, ...group.Tasks].flatMap((owner) => owner.Services ?? []);

export const taskMemory = (task: Task): number => task.Resources?.MemoryMB ?? 300;

const memoryOf = (group: Group): number => group.Tasks.reduce((sum, task) => sum + taskMemory(task), 0);

function violates(client: Client, { LTarget = '', RTarget, Operand = '=' }: Constraint): boolean {
  if (Operand === 'is_not_set') return client.attributes[LTarget] !== undefined;
  if (Operand === '!=') return client.attributes[LTarget] === RTarget;
  return Operand === '=' && client.attributes[LTarget] !== RTarget;
}

function whyNot(client: Client, job: Registered['job'], group: Group, volumes: readonly Volume[]): string | undefined {
  const broken = [...(job.Constraints ?? []), ...(group.Constraints ?? [])].find((one) => violates(client, one));
  if (broken) return `${broken.LTarget} ${broken.Operand ?? '='} ${broken.RTarget}`;
  if (group.Tasks.some((task) => task.Driver !== 'docker') || !client.host.isActive('docker')) return 'missing drivers';
  if (group.Networks?.some(({ Mode }) => Mode === 'bridge') && !client.host.readFile('/opt/cni/bin/bridge'))
    return '${attr.plugins.cni.version.bridge} semver >= 0.4.0';
  for (const { Type, Source } of Object.values(group.Volumes ?? {})) {
    if (Type !== 'csi' && !client.hostVolumes.includes(Source)) return 'missing compatible host volumes';
    const exists = volumes.some(({ ID, Namespace }) => ID === Source && Namespace === job.Namespace);
    if (Type === 'csi' && !exists) return `missing CSI Volume ${Source}`;
  }
  return undefined;
}

function startFailure(client: Client, group: Group): string | undefined {
  const privileged = group.Tasks.some((task) => task.Config?.['privileged'] === true);
  if (privileged && !client.privileged) return 'Docker privileged mode is disabled on this Nomad agent';
  return servicesOf(group).length > 0 ? client.whyNoLogin() : undefined;
}

export interface Scene {
  /** The clients that may get new allocations. */
  readonly clients: readonly Client[];
  readonly index: number;
  keeps(allocation: Allocation): boolean;
}

/** Places what is missing and drops what was on lost clients. No task runs: one that could start counts as healthy. */
export function schedule(jobs: readonly Registered[], volumes: readonly Volume[], scene: Scene): void {
  const { clients, index } = scene;
  const placed = new Map<string, Allocation[]>(clients.map((client) => [client.id, []]));
  const on = (client: Client): Allocation[] => placed.get(client.id) ?? [];
  for (const entry of jobs) {
    entry.allocations = entry.allocations.filter(
      (one) => !entry.stopped && one.status !== 'complete' && scene.keeps(one),
    );
    entry.unplaced = {};
    for (const allocation of entry.allocations) on(allocation.client).push(allocation);
  }
  for (const entry of jobs.filter(({ stopped }) => !stopped)) {
    const { Datacenters, NodePool = 'default', Type = 'service' } = entry.job;
    const inScope = clients.filter(
      ({ datacenter, pool }) =>
        (Datacenters ?? ['*']).some((name) => name === '*' || name === datacenter) && [pool, 'all'].includes(NodePool),
    );
    for (const group of entry.job.TaskGroups) {
      const reasons = inScope.map((client) => whyNot(client, entry.job, group, volumes));
      const feasible = inScope.filter((_, index) => reasons[index] === undefined);
      const apart = Type.startsWith('sys') || group.Constraints?.some(({ Operand }) => Operand === 'distinct_hosts');
      const wanted = Type.startsWith('sys') ? Math.max(feasible.length, 1) : countOf(entry, group);
      const fits = (client: Client): boolean =>
        on(client).reduce((sum, other) => sum + memoryOf(other.group), memoryOf(group)) <= MEMORY_MB &&
        !(apart && on(client).some((other) => other.group === group && !other.stopping));
      const present = entry.allocations.filter((one) => one.group === group && !one.stopping);
      const surplus = Type.startsWith('sys') ? [] : present.toSorted((a, b) => a.ordinal - b.ordinal).slice(wanted);
      for (const one of surplus) one.stopping = true;
      const taken = new Set(present.map(({ ordinal }) => ordinal));
      for (let ordinal = 0, count = present.length; count < wanted; count++) {
        const [client] = feasible.filter(fits).sort((a, b) => on(a).length - on(b).length);
        if (!client) {
          const filtered = Object.entries(Object.groupBy(reasons.filter(Boolean), String));
          entry.unplaced[group.Name] = {
            NodesEvaluated: inScope.length,
            ConstraintFiltered: Object.fromEntries(filtered.map(([reason, all]) => [reason, all?.length])),
            DimensionExhausted: feasible.length > 0 ? { memory: feasible.length } : null,
          };
          break;
        }
        const port = Math.max(client.firstPort - 1, ...on(client).map((other) => other.port)) + 1;
        const failure = startFailure(client, group);
        while (taken.has(ordinal)) ordinal++;
        taken.add(ordinal);
        const id = randomUUID();
        const allocation: Allocation = { id, client, group, port, ordinal, failure, index, status: 'pending' };
        entry.allocations.push(allocation);
        on(client).push(allocation);
      }
    }
  }
}
