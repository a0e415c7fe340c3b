import { X509Certificate } from 'node:crypto';
import type {
  ExecRequest,
  ExecResponse,
  HostView,
  HttpRequest,
  HttpResponse,
  Program,
} from '../../hosts/simulated/program.ts';
import { HELM_CHART } from '../charts.ts';
import { controllers } from '../controllers.ts';
import { define } from '../definitions.ts';
import { CONFIG_FILE, DATA, parseConfig, SUPERVISOR_PORT, type Config } from '../k3s/config.ts';
import { registerNode } from '../k3s/nodes.ts';
import type { Kube } from '../kube.ts';
import { repeat } from '../repeat.ts';
import { createIngress, type Ingress } from '../server/ingress.ts';
import { createRancher } from '../server/objects.ts';
import { reachable } from './agent.ts';
import { kubectl } from './kubectl.ts';
import { memoryKube } from './memory-kube.ts';

/** Holds the instance id of the server that founded the cluster. */
const ETCD_FILE = `${DATA}/db/etcd/cluster`;

interface Datastore {
  readonly id: string;
  readonly kube: Kube;
  readonly members: Set<string>;
}

interface Server {
  readonly config: Config;
  readonly datastore: Datastore;
  readonly ingress: Ingress;
  readonly stopped: AbortController;
  cert?: string;
}

/** Without a CA file the system's store would judge, and a simulated host has none. */
function verifies(pem: string | undefined, { ca, url }: HttpRequest): boolean {
  const leaf = pem === undefined ? undefined : new X509Certificate(pem);
  return leaf?.checkHost(url.hostname) !== undefined && (!ca || leaf.verify(new X509Certificate(ca).publicKey));
}

/** The stand-in for k3s and Rancher on simulated hosts: the same endpoints and controllers, over a model apiserver. */
export class K3s implements Program {
  readonly name = 'k3s';
  readonly #datastores = new Map<string, Datastore>();
  readonly #servers = new Map<string, Server>();

  #running(datastore: Datastore): Server[] {
    const { members } = datastore;
    return [...this.#servers.values()].filter((one) => one.datastore === datastore && members.has(one.config.name));
  }

  #hasQuorum({ datastore, config }: Server): boolean {
    return datastore.members.has(config.name) && this.#running(datastore).length > datastore.members.size / 2;
  }

  #joinOrFound(host: HostView, { server, token, name }: Config): Datastore {
    if (!server) return { id: host.instanceId, kube: memoryKube(), members: new Set([name]) };
    const ip = new URL(server).hostname;
    const peer = [...this.#servers.values()].find(({ config }) => config.ip === ip && config.token === token);
    if (!peer || !this.#hasQuorum(peer) || ![SUPERVISOR_PORT, 2380].every((port) => host.canReach(ip, port)))
      throw new Error(`Could not join ${server}`);
    if (peer.datastore.members.has(name)) throw new Error('duplicate node name found');
    peer.datastore.members.add(name);
    return peer.datastore;
  }

  start(host: HostView): void {
    const version = /v1\.\S+/.exec(host.readFile('/usr/local/bin/k3s') ?? '')?.[0] ?? '';
    const config = parseConfig(host.readFile(CONFIG_FILE) ?? '{}', [version]);
    const datastore = this.#datastores.get(host.readFile(ETCD_FILE) ?? '') ?? this.#joinOrFound(host, config);
    this.#datastores.set(datastore.id, datastore);
    host.writeFile(ETCD_FILE, datastore.id);

    const log = (line: string) => host.log(this.name, line);
    const rancher = createRancher(datastore.kube, {
      key: config.token,
      installer: new URL('../agent/install.sh', import.meta.url),
      log,
    });
    const server: Server = { config, datastore, ingress: createIngress(rancher), stopped: new AbortController() };
    this.#servers.set(host.instanceId, server);
    void define(datastore.kube, [HELM_CHART]);
    void registerNode(datastore.kube, config);

    const rounds = controllers(rancher, config, {
      answers: async (endpoint) =>
        (await reachable(host, endpoint)) &&
        this.#running(datastore).some((one) => endpoint.includes(`/${one.config.ip}:`)),
      removeMember: (name) => Promise.resolve(void datastore.members.delete(name)),
    });
    const options = { log, signal: server.stopped.signal };
    const leads = () => this.#running(datastore)[0] === server && this.#hasQuorum(server);
    void repeat(200, async () => (server.cert = (await server.ingress.refresh()).cert), options);
    for (const round of rounds) void repeat(200, async () => leads() && (await round()), options);
  }

  stop(host: HostView): void {
    this.#servers.get(host.instanceId)?.stopped.abort();
    this.#servers.delete(host.instanceId);
  }

  http(host: HostView, request: HttpRequest): Promise<HttpResponse> | HttpResponse | undefined {
    const server = this.#servers.get(host.instanceId);
    if (!server || request.url.protocol !== 'https:' || request.url.port) return undefined;
    if (!verifies(server.cert, request)) return { status: 0, body: 'curl: (60) SSL certificate problem\n' };
    return this.#hasQuorum(server) ? server.ingress.answer(request) : { status: 503, body: 'no available server\n' };
  }

  async exec(host: HostView, { argv: [, command, ...args], stdin }: ExecRequest): Promise<ExecResponse> {
    const server = this.#servers.get(host.instanceId);
    try {
      if (command !== 'kubectl') throw new Error(`Simulated hosts have no model of k3s ${command}.`);
      if (!server || !this.#hasQuorum(server)) throw new Error('The connection to the server was refused');
      return { status: 0, stdout: await kubectl(server.datastore.kube, host, args, stdin) };
    } catch (error) {
      return { status: 1, stderr: `${(error as Error).message}\n` };
    }
  }
}
