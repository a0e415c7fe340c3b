import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { HttpRequest } from '../program.ts';
import { refuse, type Route } from './agent.ts';
import { parseJob, type Group, type Job } from './nomad-job.ts';
import { rescale, scale } from './nomad-scaling.ts';
import {
  countOf,
  schedule,
  taskMemory,
  type Allocation,
  type Registered,
  type Scene,
  type Volume,
} from './nomad-scheduler.ts';

const stub = (entry: Registered): object => ({
  Type: 'service',
  ...entry.job,
  TaskGroups: entry.job.TaskGroups.map((group) => ({
    ...group,
    Count: countOf(entry, group),
    Tasks: group.Tasks.map((task) => ({ ...task, Resources: { ...task.Resources, MemoryMB: taskMemory(task) } })),
  })),
  Version: entry.version,
  JobModifyIndex: entry.version + 1,
  Stop: entry.stopped,
  Status: entry.stopped ? 'dead' : 'running',
});

const subjectOf = ({ job }: Registered): object => ({
  JobID: job.ID,
  Namespace: job.Namespace,
  Type: job.Type ?? 'service',
});

function evaluations({ unplaced }: Registered): { Status: string; [field: string]: unknown }[] {
  if (Object.keys(unplaced).length === 0) return [{ Status: 'complete', CreateIndex: 1 }];
  return [
    { Status: 'blocked', CreateIndex: 2 },
    { Status: 'complete', CreateIndex: 1, FailedTGAllocs: unplaced },
  ];
}

function summary(entry: Registered): object {
  const { job, allocations, unplaced } = entry;
  const placed = (group: Group): number => allocations.filter((one) => one.group === group && !one.stopping).length;
  const queued = (group: Group): number => (unplaced[group.Name] ? countOf(entry, group) - placed(group) : 0);
  return { Summary: Object.fromEntries(job.TaskGroups.map((group) => [group.Name, { Queued: queued(group) }])) };
}

function deployments({
  job,
  version,
  allocations,
  unplaced,
}: Registered): { Status: string; [field: string]: unknown }[] {
  if ((job.Type ?? 'service') !== 'service') return [];
  const settled =
    Object.keys(unplaced).length === 0 && allocations.every((one) => one.status !== 'pending')
      ? 'successful'
      : 'running';
  const Status = allocations.some(({ failure }) => failure) ? 'failed' : settled;
  return [{ JobVersion: version, Status, StatusDescription: `Deployment is ${Status}` }];
}

const allocationStub = ({ job, version }: Registered, one: Allocation): Record<string, unknown> => ({
  ID: one.id,
  JobID: job.ID,
  JobType: job.Type ?? 'service',
  Namespace: job.Namespace,
  JobVersion: version,
  TaskGroup: one.group.Name,
  CreateIndex: one.index,
  NodeID: one.client.id,
  NodeName: one.client.name,
  DesiredStatus: one.stopping ? 'stop' : 'run',
  ClientStatus: one.failure ? 'failed' : one.status,
  DeploymentStatus: one.status === 'pending' ? null : { Healthy: !one.failure },
  AllocatedResources: {
    Tasks: Object.fromEntries(one.group.Tasks.map((task) => [task.Name, { Memory: { MemoryMB: taskMemory(task) } }])),
  },
  TaskStates: Object.fromEntries(
    one.group.Tasks.map(({ Name }) => [
      Name,
      {
        State: one.failure || one.status !== 'running' ? 'dead' : 'running',
        Restarts: 0,
        Events: [{ Type: one.failure ? 'Setup Failure' : 'Started', DisplayMessage: one.failure ?? '' }],
      },
    ]),
  ),
});

/** The keys of the CSI volumes that an allocation claims. */
const volumesOf = ({ job }: Registered, { group }: Allocation): string[] =>
  Object.values(group.Volumes ?? {}).flatMap(({ Type, Source }) =>
    Type === 'csi' ? `${job.Namespace}/${Source}` : [],
  );

/** Nomad collects the claims of lost allocations this often, unless it is told to. */
const CLAIM_GC_MS = 300_000;

interface StaleClaim {
  readonly volume: string;
  readonly allocation: object;
  readonly until: number;
}

/** Nomad's jobs, plugins and volumes. A volume here is Nomad's record of one; ebs-driver.ts makes the EBS volume. */
export class Workloads {
  readonly jobs = new Map<string, Registered>();
  readonly #volumes = new Map<string, Volume>();
  readonly #scopes = { namespace: new Set(['default']), 'node/pool': new Set(['default', 'all']) };

  #staleClaims: StaleClaim[] = [];

  copy(): Workloads {
    const copy = new Workloads();
    for (const [key, entry] of this.jobs) {
      copy.jobs.set(key, { ...entry, allocations: entry.allocations.map((one) => ({ ...one, restored: true })) });
    }
    for (const [key, volume] of this.#volumes) copy.#volumes.set(key, { ...volume });
    for (const kind of ['namespace', 'node/pool'] as const) copy.#scopes[kind] = new Set(this.#scopes[kind]);
    return copy;
  }

  /** An allocation whose client is not `connected` cannot release its claims when it is dropped. */
  schedule(scene: Scene, connected: (allocation: Allocation) => boolean): void {
    const until = Date.now() + CLAIM_GC_MS;
    const lost = this.#all().filter(([, one]) => !scene.keeps(one) && !connected(one));
    const claims = lost.flatMap(([entry, one]) => {
      const allocation = { ...allocationStub(entry, one), DesiredStatus: 'stop', ClientStatus: 'lost' };
      return volumesOf(entry, one).map((volume) => ({ volume, allocation, until }));
    });
    this.#staleClaims = [...this.#staleClaims.filter((claim) => claim.until > Date.now()), ...claims];
    schedule([...this.jobs.values()], [...this.#volumes.values()], scene);
  }

  /** The allocations on which clients can act: all but those that failed, or wait for a volume. */
  startable(): Allocation[] {
    const held = new Set(this.#staleClaims.map(({ volume }) => volume));
    return this.#all()
      .filter(
        ([entry, one]) =>
          !one.failure && (one.status !== 'pending' || !volumesOf(entry, one).some((key) => held.has(key))),
      )
      .map(([, one]) => one);
  }

  allocation(id: string): Allocation {
    return this.#all().find(([, one]) => one.id === id)?.[1] ?? refuse(404, `Unknown allocation "${id}"`);
  }

  #all(): (readonly [Registered, Allocation])[] {
    return [...this.jobs.values()].flatMap((entry) => entry.allocations.map((one) => [entry, one] as const));
  }

  routes(request: HttpRequest): Route[] {
    const namespace = request.url.searchParams.get('namespace') ?? 'default';
    const job = (id: string): Registered => this.jobs.get(`${namespace}/${id}`) ?? refuse(404, 'job not found');
    const volume = (id: string): Volume => this.#volumes.get(`${namespace}/${id}`) ?? refuse(404, 'volume not found');
    const listed = (name: string): boolean => namespace === '*' || namespace === name;
    return [
      ['PUT|POST /v1/namespace/(.+)', (name) => void this.#scopes.namespace.add(name)],
      ['PUT|POST /v1/node/pool/(.+)', (name) => void this.#scopes['node/pool'].add(name)],
      ['GET /v1/namespace/(.+)', (Name) => (this.#scopes.namespace.has(Name) ? { Name } : refuse(404, 'not found'))],
      ['GET /v1/node/pool/(.+)', (Name) => (this.#scopes['node/pool'].has(Name) ? { Name } : refuse(404, 'not found'))],
      ['GET /v1/namespaces', () => [...this.#scopes.namespace].map((Name) => ({ Name }))],
      ['PUT|POST /v1/jobs/parse', () => parse(request.body)],
      ['PUT|POST /v1/jobs', () => this.#register((JSON.parse(request.body) as { Job: Job }).Job)],
      ['GET /v1/jobs', () => [...this.jobs.values()].filter((entry) => listed(entry.job.Namespace)).map(stub)],
      ['GET /v1/job/(.+)/evaluations', (id) => evaluations(job(id))],
      [
        'GET /v1/evaluations',
        () =>
          [...this.jobs.values()]
            .filter((entry) => listed(entry.job.Namespace))
            .flatMap((entry) => evaluations(entry).map((one) => ({ ...one, ...subjectOf(entry) })))
            .filter(({ Status }) => Status === (request.url.searchParams.get('status') ?? Status)),
      ],
      ['GET /v1/job/(.+)/summary', (id) => summary(job(id))],
      ['GET /v1/job/(.+)/deployments', (id) => deployments(job(id))],
      ['GET /v1/job/(.+)/deployment', (id) => deployments(job(id))[0]],
      ['GET /v1/job/(.+)/allocations', (id) => job(id).allocations.map((one) => allocationStub(job(id), one))],
      [
        'PUT|POST /v1/job/(.+)/evaluate',
        (id) => void (job(id).allocations = job(id).allocations.filter(({ failure }) => !failure)),
      ],
      ['PUT|POST /v1/allocation/(.+)/stop', (id) => void (this.allocation(id).stopping = true)],
      ['GET /v1/job/(.+)', (id) => stub(job(id))],
      ['PUT|POST /v1/job/(.+)/scale', (id) => scale(job(id), request.body, deployments(job(id))[0]?.Status)],
      ['PUT|POST /v1/job/(.+)/revert', (id) => this.#revert(job(id), request.body)],
      ['DELETE /v1/job/(.+)', (id) => this.#stop(job(id), request.url.searchParams.has('purge'))],
      ['GET /v1/allocations', () => this.#allocations(request.url.searchParams.get('filter') ?? '')],
      ['GET /v1/plugin/csi/(.+)', (id) => this.#plugin(id)],
      [
        'GET /v1/volumes',
        () => [...this.#volumes.values()].filter((one) => listed(one.Namespace)).map((one) => this.#claimed(one)),
      ],
      ['GET /v1/volume/csi/([^/]+)', (id) => this.#claimed(volume(id))],
      ['PUT|POST /v1/volume/csi/([^/]+)(?:/create)?', () => this.#create(request.body)],
      ['DELETE /v1/volume/csi/([^/]+)/detach', () => refuse(500, 'Unknown allocation')],
      ['PUT|POST /v1/system/gc', () => void (this.#staleClaims = [])],
      [
        'DELETE /v1/volume/csi/([^/]+)(?:/delete)?',
        (id) => this.#remove(volume(id), request.url.searchParams.has('force')),
      ],
    ];
  }

  /** Of filters, only `matches` joined by `and` is modelled. */
  #allocations(filter: string): object[] {
    const tests = [...filter.matchAll(/(\w+) matches "([^"]*)"/g)];
    return this.#all()
      .map(([entry, one]) => allocationStub(entry, one) as Record<string, string>)
      .filter((one) => tests.every(([, field = '', pattern = '']) => new RegExp(pattern).test(one[field] ?? '')));
  }

  /** A stopped job can go back only to the version that it ran, and a running one only to earlier counts. */
  #revert(entry: Registered, body: string): object {
    const { job, version, stopped } = entry;
    if (!stopped) return rescale(entry, body);
    const { JobVersion } = JSON.parse(body) as { JobVersion?: number };
    return JobVersion === version
      ? this.#register(job)
      : refuse(404, `job "${job.ID}" at version ${JobVersion} not found`);
  }

  #stop(entry: Registered, purge: boolean): object {
    entry.stopped = true;
    return { Purged: purge && this.jobs.delete(`${entry.job.Namespace}/${entry.job.ID}`) };
  }

  #register(given: Job): object {
    const job = { ...given, Namespace: given.Namespace ?? 'default' };
    if (!this.#scopes.namespace.has(job.Namespace))
      refuse(500, `job "${job.ID}" is in nonexistent namespace "${job.Namespace}"`);
    if (!job.TaskGroups?.length) refuse(500, 'Missing job task groups');
    const key = `${job.Namespace}/${job.ID}`;
    const before = this.jobs.get(key);
    const isScaled = before?.job.TaskGroups.some((group) => countOf(before, group) !== (group.Count ?? 1));
    if (!before || before.stopped || isScaled || !isDeepStrictEqual(before.job, job)) {
      this.jobs.set(key, { job, version: (before?.version ?? -1) + 1, stopped: false, allocations: [], unplaced: {} });
    }
    return { EvalID: key };
  }

  #plugin(id: string): { Controllers: object; Nodes: object } {
    const all = [...this.jobs.values()].flatMap((entry) => entry.allocations);
    const instances = (type: string): object =>
      Object.fromEntries(
        all
          .filter(({ group }) =>
            group.Tasks.some(({ CSIPluginConfig: plugin }) => plugin?.ID === id && plugin.Type === type),
          )
          .map((one) => [one.client.id, { AllocID: one.id, Healthy: !one.failure && one.status === 'running' }]),
      );
    const plugin = { Controllers: instances('controller'), Nodes: instances('node') };
    return Object.keys({ ...plugin.Controllers, ...plugin.Nodes }).length > 0
      ? plugin
      : refuse(404, 'plugin not found');
  }

  #create(body: string): object {
    const { Volumes } = JSON.parse(body) as { Volumes: Volume[] };
    for (const volume of Volumes) {
      if (Object.keys(this.#plugin(volume.PluginID).Controllers).length === 0) refuse(500, 'plugin has no controller');
      const key = `${volume.Namespace}/${volume.ID}`;
      volume.ExternalID ??= this.#volumes.get(key)?.ExternalID ?? `simulated-${randomUUID()}`;
      volume.Topologies ??= volume.RequestedTopologies?.Required;
      this.#volumes.set(key, volume);
    }
    return { Volumes };
  }

  #claimed(volume: Volume): Volume & { CurrentWriters: number; Allocations: { DesiredStatus?: unknown }[] } {
    const key = `${volume.Namespace}/${volume.ID}`;
    const holders = this.#all().filter(
      ([entry, one]) => one.status === 'running' && volumesOf(entry, one).includes(key),
    );
    const Allocations = [
      ...holders.map(([entry, one]) => allocationStub(entry, one)),
      ...this.#staleClaims.filter((claim) => claim.volume === key).map(({ allocation }) => allocation),
    ];
    return { ...volume, CurrentWriters: Allocations.length, Allocations };
  }

  #remove(volume: Volume, force: boolean): void {
    const { Allocations } = this.#claimed(volume);
    if (Allocations.some(({ DesiredStatus }) => !force || DesiredStatus === 'run'))
      refuse(500, `volume in use: ${volume.ID}`);
    this.#volumes.delete(`${volume.Namespace}/${volume.ID}`);
  }
}

function parse(body: string): object {
  const { JobHCL, Variables = '' } = JSON.parse(body) as { JobHCL: string; Variables?: string };
  try {
    return parseJob(JobHCL, Variables);
  } catch (error) {
    return refuse(400, `Failed to parse job: ${(error as Error).message}`);
  }
}
