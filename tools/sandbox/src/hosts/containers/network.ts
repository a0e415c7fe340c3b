import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MIRROR_ADDRESS } from '../../mirror/site.ts';
import { execute } from '../../programs/execute.ts';
import { RESOLVER_ADDRESS } from '../../programs/host-kinds.ts';
import type { HostNetwork, HostSpec, NetworkInterface } from '../hosts.ts';
import { NO_GATEWAY } from './common-settings.ts';
import { CLOSED, localRanges, ruleset } from './firewall.ts';
import { forward } from './forward.ts';
import { socketsIn } from './interface.ts';
import { createQueue } from './queue.ts';
import { serveNames } from './resolver.ts';
import type { Run } from './runs.ts';

type Place = Pick<HostSpec, 'vpcId' | 'privateIp'>;

interface Connection {
  readonly privateIp: string;
  readonly link: string;
  readonly forwards: (() => void)[];
  rules?: string;
}

export interface Network {
  /** Returns the path of the host's new network namespace. */
  connect(host: HostSpec): Promise<string>;
  disconnect(instanceId: string): Promise<void>;
  setRules(networks: ReadonlyMap<string, HostNetwork>): Promise<void>;
  expose(port: number): Promise<void>;
  addInterface(place: Place): Promise<NetworkInterface>;
  /** Stops listening. The namespaces go with the run. */
  close(): Promise<void>;
}

const ip = (namespace: string, commands: readonly string[]) =>
  execute(['nsenter', `--net=${namespace}`, 'ip', '-batch', '-'], { input: `${commands.join('\n')}\n` });

/** Not `ip netns add`, which leaves a mount of its own at /run/netns for good. */
async function createNamespace(path: string): Promise<void> {
  await writeFile(path, '');
  await execute(['unshare', `--net=${path}`, 'true']);
}

const bringUp = (namespace: string, privateIp: string) =>
  ip(namespace, [
    'link set lo up',
    `address add ${privateIp}/16 dev eth0`,
    'link set eth0 up',
    // Docker gives its bridge no block that overlaps a route with the link's scope.
    ...localRanges(privateIp).map((range) => `route replace ${range} dev eth0 scope global`),
    `route add default via ${NO_GATEWAY} dev eth0 onlink`,
  ]);

/** A bridge for each VPC, in a namespace that has no link to the machine's own network. */
export async function createNetwork(run: Run, mirrorPort: number): Promise<Network> {
  const pathOf = (name: string) => join(run.folder, `${name}.net`);
  const fabric = pathOf('vpcs');
  const bridges = new Map<string, string>();
  const connections = new Map<string, Connection>();
  const endpoints = new Set([`${MIRROR_ADDRESS}:${mirrorPort}`]);
  const inTurn = createQueue();
  let wanted: ReadonlyMap<string, HostNetwork> = new Map();
  let links = 0;
  await createNamespace(fabric);

  async function bridgeOf(vpcId: string): Promise<string> {
    const bridge = bridges.get(vpcId) ?? `vpc${links++}`;
    if (!bridges.has(vpcId)) await ip(fabric, [`link add ${bridge} up type bridge`]);
    bridges.set(vpcId, bridge);
    return bridge;
  }

  async function applyRules(instanceId: string, connection: Connection): Promise<void> {
    const input = ruleset(wanted.get(instanceId) ?? CLOSED, connection.privateIp, mirrorPort);
    if (input === connection.rules) return;
    await execute(['nsenter', `--net=${pathOf(instanceId)}`, 'nft', '--file', '-'], { input });
    connection.rules = input;
  }

  /** Makes a namespace whose eth0 is on the VPC's bridge, and still down. Returns the name of the link's other end. */
  async function addLink(namespace: string, { vpcId, privateIp }: Place): Promise<string> {
    const link = `host${links++}`;
    // A replacement that takes over an address must match what its neighbours remember.
    const mac = ['02', '00', ...privateIp.split('.').map((part) => Number(part).toString(16).padStart(2, '0'))];
    await createNamespace(namespace);
    await ip(fabric, [
      `link add ${link} type veth peer name eth0 address ${mac.join(':')} netns ${namespace}`,
      `link set ${link} master ${await bridgeOf(vpcId)} up`,
    ]);
    return link;
  }

  async function removeLink(namespace: string, link: string): Promise<void> {
    await ip(fabric, [`link delete ${link}`]);
    await execute(['umount', '--lazy', namespace]);
    await rm(namespace);
  }

  async function addInterface(place: Place): Promise<NetworkInterface> {
    const namespace = pathOf(`interface${links++}`);
    const link = await addLink(namespace, place);
    await bringUp(namespace, place.privateIp);
    const sockets = socketsIn(namespace, place.privateIp);
    return { ...sockets, close: () => inTurn(() => sockets.close().then(() => removeLink(namespace, link))) };
  }

  async function plugIn(host: HostSpec): Promise<Connection> {
    const { instanceId, privateIp } = host;
    const namespace = pathOf(instanceId);
    const connection: Connection = { privateIp, link: await addLink(namespace, host), forwards: [] };
    connections.set(instanceId, connection);
    await applyRules(instanceId, connection);
    await bringUp(namespace, privateIp);
    const zones = () => wanted.get(instanceId)?.zones ?? [];
    const listeners = [...endpoints, `${RESOLVER_ADDRESS}:53`];
    connection.forwards.push(await forward(namespace, listeners, (socket) => serveNames(socket, zones)));
    return connection;
  }

  function stopForwarding(instanceId: string): void {
    for (const close of connections.get(instanceId)?.forwards ?? []) close();
    connections.delete(instanceId);
  }

  return {
    connect: (host) => inTurn(() => plugIn(host)).then(() => pathOf(host.instanceId)),
    disconnect: (instanceId) =>
      inTurn(async () => {
        const connection = connections.get(instanceId);
        if (!connection) return;
        stopForwarding(instanceId);
        await removeLink(pathOf(instanceId), connection.link);
      }),
    addInterface: (place) => inTurn(() => addInterface(place)),
    setRules: (networks) =>
      inTurn(async () => {
        wanted = networks;
        await Promise.all([...connections].map(([instanceId, connection]) => applyRules(instanceId, connection)));
      }),
    expose: (port) =>
      inTurn(async () => {
        const endpoint = `127.0.0.1:${port}`;
        if (endpoints.has(endpoint)) return;
        endpoints.add(endpoint);
        for (const [instanceId, { forwards }] of connections)
          forwards.push(await forward(pathOf(instanceId), [endpoint]));
      }),
    close: () => inTurn(() => Promise.resolve([...connections.keys()].forEach(stopForwarding))),
  };
}
