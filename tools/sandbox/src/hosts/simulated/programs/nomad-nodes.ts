import type { HttpRequest } from '../program.ts';
import { refuse, type Route } from './agent.ts';
import { MEMORY_MB, type Allocation, type Client } from './nomad-scheduler.ts';

interface Node {
  client: Client;
  ready: boolean;
  eligible: boolean;
  drained?: boolean;
  /** Restored servers take a client's word from before the backup until this time, or until it connects. */
  trustedUntil?: number;
}

const FAILOVER_HEARTBEAT_MS = 300_000;

const ATTRIBUTES = { 'kernel.name': 'linux', 'driver.docker': '1' };

function stub({ client: { id, name, host, datacenter, pool }, ready, eligible }: Node): object {
  const Healthy = host.isActive('docker');
  return {
    ID: id,
    Name: name,
    Address: host.privateIp,
    Datacenter: datacenter,
    NodePool: pool,
    NodeResources: { Memory: { MemoryMB: MEMORY_MB } },
    Status: ready ? 'ready' : 'down',
    SchedulingEligibility: eligible ? 'eligible' : 'ineligible',
    Drivers: { docker: { Healthy, HealthDescription: Healthy ? 'Healthy' : 'Failed to connect to docker daemon' } },
  };
}

/** The clients that Nomad's servers know. One stays known, and drained, until it is purged. A drain takes no time. */
export class Nodes {
  readonly #known = new Map<string, Node>();

  /** Takes note of the clients that are connected, and returns those that may run tasks. */
  schedulable(connected: readonly Client[]): Client[] {
    for (const node of this.#known.values()) node.ready &&= (node.trustedUntil ?? 0) > Date.now();
    for (const client of connected) {
      const { eligible = true, drained } = this.#known.get(client.id) ?? {};
      this.#known.set(client.id, { client, ready: true, eligible, drained });
    }
    return connected.filter(({ id }) => this.#known.get(id)?.eligible);
  }

  knows(id: string): boolean {
    return this.#known.has(id);
  }

  copy(): Nodes {
    const nodes = new Nodes();
    const trustedUntil = Date.now() + FAILOVER_HEARTBEAT_MS;
    for (const [id, node] of this.#known) nodes.#known.set(id, { ...node, trustedUntil });
    return nodes;
  }

  /** Whether an allocation stays on its client. A restored one stays even if another instance has the client's id. */
  keeps({ client, restored }: Allocation): boolean {
    const node = this.#known.get(client.id);
    return (
      !!node?.ready && !node.drained && (restored === true || node.client.host.instanceId === client.host.instanceId)
    );
  }

  routes(request: HttpRequest): Route[] {
    const node = (id: string): Node => this.#known.get(id) ?? refuse(500, 'node not found');
    const drain = (drained: Node): object => {
      const { DrainSpec, MarkEligible } = JSON.parse(request.body) as { DrainSpec?: object; MarkEligible?: boolean };
      drained.eligible = !DrainSpec && (MarkEligible === true || drained.eligible);
      drained.drained = !!DrainSpec;
      return {};
    };
    const mark = (marked: Node): object => {
      marked.eligible = (JSON.parse(request.body) as { Eligibility: string }).Eligibility === 'eligible';
      return {};
    };
    return [
      ['GET /v1/nodes', () => [...this.#known.values()].map(stub)],
      ['GET /v1/node/([^/]+)', (id) => ({ ...stub(node(id)), Attributes: ATTRIBUTES })],
      ['PUT|POST /v1/node/([^/]+)/drain', (id) => drain(node(id))],
      ['PUT|POST /v1/node/([^/]+)/eligibility', (id) => mark(node(id))],
      ['PUT|POST /v1/node/([^/]+)/purge', (id) => ({ Purged: this.#known.delete(node(id).client.id) })],
    ];
  }
}
