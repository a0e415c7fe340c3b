import { DroverError } from '../../../errors.ts';
import { NotYet } from '../../../model/progress.ts';
import { clusterOf, secrets } from '../../kit/testing/cluster.ts';
import { rancher } from '../rancher.ts';
import { FakeRancher } from './fake-rancher.ts';

export const ALL_ROLES = ['k8s-etcd', 'k8s-control-plane', 'k8s-worker'];
export const SERVER = { roles: ['rancher-server'] };
export const CONTROL = { roles: ALL_ROLES, kubernetes: { cluster: 'demo' } };
export const WORKER = { roles: ['k8s-worker'], kubernetes: { cluster: 'demo' } };

export const fileWith = (settings = {}, groups = {}) => ({
  rancher: { hostname: 'rancher.example.com', clusters: { demo: {} }, ...settings },
  groups: { server: SERVER, control: CONTROL, worker: WORKER, ...groups },
});

export function rancherCluster(file: object) {
  const cluster = clusterOf(file);
  const members = cluster.members.map((node) => ({ ...node, privateDnsName: `ip-${node.instanceId}.ec2.internal` }));
  return { ...cluster, members, pins: { ...cluster.pins, releases: { rancher: { version: '2.15.2', archives: {} } } } };
}

export class Killed extends Error {}

const DEPLOYMENTS = [
  ['cattle-system', 'rancher'],
  ['cattle-system', 'rancher-webhook'],
  ['cattle-turtles-system', 'rancher-turtles-controller-manager'],
  ['cattle-capi-system', 'capi-controller-manager'],
].map(([namespace, name]) => ({
  metadata: { namespace, name },
  spec: {},
  status: { replicas: 1, updatedReplicas: 1, availableReplicas: 1 },
}));

/** Stand-ins for the nodes, the table and Parameter Store around a FakeRancher. */
export class World {
  server = new FakeRancher();
  /** Every action that reached a node. */
  sent = [];
  issued = {};
  records = new Map();
  /** What `once` has stored, and what the user was told: both can be read without rights to secrets. */
  readable = [];
  referenced = {};
  withEtcd = new Set();
  /** Those of them whose member was removed. */
  buried = new Set();
  hanging = new Set();
  cutOff = new Set();
  chart;
  /** The other objects that were applied to the servers' k3s, by kind and name. */
  objects = {};
  /** When each server's k3s last made its certificates, if not at time 0. */
  certified = {};
  jobs = 0;
  helmSleeps = false;
  now = 0;
  /** Calls that have taken effect, and after how many of them the step dies. */
  calls = 0;
  killAfter = Infinity;
  #operations = 0;

  #called<T>(result: T): T {
    if (++this.calls === this.killAfter) throw new Killed();
    return result;
  }

  #daysLeft({ name }): number {
    return 365 - (this.now - (this.certified[name] ?? 0)) / 86_400_000;
  }

  #exec(node, { argv, stdin, env }) {
    const said = (value: unknown) => ({ status: 0, output: JSON.stringify(value) });
    if (argv[0] === 'test')
      return { status: (argv[1] === '-e' ? this.buried : this.withEtcd).has(node.instanceId) ? 0 : 1, output: '' };
    if (argv[0] === 'ls') return { status: 0, output: `drover-${node.name}-1\n` };
    if (argv[0] === 'openssl') {
      const expires = this.#daysLeft(node) * 86_400 < Number(argv[argv.indexOf('-checkend') + 1]);
      return { status: Number(expires), output: `Certificate will ${expires ? '' : 'not '}expire\n` };
    }
    if (this.cutOff.has(node.name)) return { status: 1, output: 'etcdserver: no leader' };
    if (env?.CATTLE_TOKEN) {
      const labels = argv.filter((_, index) => argv[index - 1] === '--label');
      const joined = this.server.register(env.CATTLE_TOKEN, labels, !this.hanging.has(node.name));
      return { status: joined ? 0 : 124, output: '' };
    }
    const first = JSON.parse(stdin ?? '{}').items?.find(({ metadata }) => metadata.name === 'bootstrap-secret');
    if (first) this.server.password ??= atob(first.data.bootstrapPassword);
    const chart = JSON.parse(stdin ?? '{}').items?.find(({ kind }) => kind === 'HelmChart');
    if (chart && JSON.stringify(chart) !== JSON.stringify(this.chart) && !this.helmSleeps) this.jobs++;
    this.chart = chart ?? this.chart;
    for (const one of JSON.parse(stdin ?? '{}').items ?? []) this.objects[`${one.kind}/${one.metadata.name}`] = one;
    if (argv[3] === 'helmchartconfig/traefik') return said(this.objects['HelmChartConfig/traefik'] ?? {});
    if (argv[3] === 'helmchart/rancher') return said(this.chart ?? {});
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    const servers = [1, 2, 3].map((index) => `shop-server-${index}`).filter((name) => !this.hanging.has(name));
    if (argv[3] === 'nodes') return said({ items: servers.map((name) => ({ metadata: { name }, status })) });
    return said(
      argv[3] === 'deployments'
        ? { items: DEPLOYMENTS }
        : { metadata: { uid: `job-${this.jobs}` }, status: { succeeded: 1 } },
    );
  }

  #act(node, action) {
    this.sent.push({ node: node.name, ...action });
    if (action.do === 'unit') this.withEtcd.add(node.instanceId);
    if (action.state === 'restarted' && this.#daysLeft(node) < 120) this.certified[node.name] = this.now;
    if (action.do === 'http') return this.#called(this.server.answer(action));
    if (action.do === 'exec') return this.#called(this.#exec(node, action));
    return { status: 0, output: action.do === 'logs' ? `journal of ${action.units[0]} on ${node.name}` : '' };
  }

  /** The generation of the cluster's tokens. A cluster of release 0.1.0 has none. */
  generation: number | undefined;

  /** One step's session. Using it again resumes that step. */
  session(file: object, operationId = `op-${++this.#operations}`) {
    const journal = new Map();
    return {
      ...rancherCluster(file),
      operationId,
      secrets: {
        ...secrets,
        generation: this.generation,
        referenced: (reference) => this.referenced[reference.parameter],
      },
      now: () => this.now,
      report: async (message) => void this.readable.push(message),
      once: async (label, work) => {
        if (!journal.has(label)) journal.set(label, await work());
        this.readable.push(label, journal.get(label));
        return journal.get(label);
      },
      async poll(_label, _seconds, attempt) {
        for (let tries = 0; ; tries++) {
          const result = await attempt();
          if (!(result instanceof NotYet)) return result;
          if (tries === 8) throw new DroverError(await result.failure());
        }
      },
      run: async (_label, tasks) => tasks.map(({ node, actions }) => actions.map((action) => this.#act(node, action))),
      reachable: async (nodes) => nodes,
      recall: async (key) => this.records.get(key),
      record: async (key, value) => void this.#called(this.records.set(key, value)),
      issued: async () => this.issued,
      keepIssued: async (more) => void this.#called(Object.assign(this.issued, more)),
    };
  }

  async apply(file: object) {
    const first = this.session(file);
    await rancher.bootstrap(first);
    await rancher.awaitHealthy(this.session(file, first.operationId));
    await rancher.workloads.run(this.session(file, first.operationId));
    return rancher.access.credentials(first, first.secrets, this.issued);
  }
}
