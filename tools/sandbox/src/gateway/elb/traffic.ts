import { once } from 'node:events';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import type { Caller } from '../ec2/reachability.ts';
import { balancerNamed } from '../resolver.ts';
import type { Elb } from './model.ts';
import { callerAt, relay } from './relay.ts';

/** An address that is reserved for documentation stands for any on the internet. */
const INTERNET_ADDRESS = '203.0.113.1';

export interface Traffic {
  /** Plugs in the balancers that have come and opens their listeners, and undoes that for those that have gone. */
  readonly follow: () => Promise<void>;
  /** Opens a port of 127.0.0.1 that leads to a balancer, for as long as it has that listener. Returns the port. */
  readonly forward: (host: string, port: number, from?: string) => Promise<number>;
  readonly close: () => Promise<void>;
}

export function createTraffic(elb: Elb): Traffic {
  const { ec2, interfaces } = elb;
  /** By a listener's ARN: what closes each of its servers. The first is the one in the VPC. */
  const closers = new Map<string, (() => void)[]>();

  function serve(arn: string, server: Server, callerOf: (socket: Socket) => Promise<Caller | undefined>): void {
    const sockets = new Set<Socket>();
    server.on('connection', (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)));
      const listener = elb.listeners.find((one) => one.arn === arn);
      if (listener) ec2.background.detach(arn, relay(elb, listener, socket, callerOf(socket)));
      else socket.destroy();
    });
    const close = () => (server.close(), sockets.forEach((socket) => socket.destroy()));
    closers.set(arn, [...(closers.get(arn) ?? []), close]);
  }

  async function closeAllBut(isKept: (arn: string) => boolean): Promise<void> {
    for (const [arn, all] of closers) if (!isKept(arn) && closers.delete(arn)) all.forEach((close) => close());
    for (const [arn, card] of interfaces) if (!isKept(arn) && interfaces.delete(arn)) await card.close();
  }

  return {
    async follow() {
      await closeAllBut((arn) => ec2.loadBalancers.has(arn) || elb.listeners.some((one) => one.arn === arn));
      for (const { arn, balancerArn, port } of elb.listeners.filter((one) => !closers.has(one.arn))) {
        const balancer = ec2.loadBalancers.get(balancerArn);
        const card = balancer && (interfaces.get(balancerArn) ?? (await ec2.hosts().addInterface?.(balancer)));
        if (!card) continue;
        interfaces.set(balancerArn, card);
        serve(arn, await card.listen(port), ({ remoteAddress }) => callerAt(elb, balancer, remoteAddress));
      }
    },

    async forward(host, port, from) {
      const found = balancerNamed(ec2, host);
      const listener = elb.listeners.find(
        (one) => ec2.loadBalancers.get(one.balancerArn) === found && one.port === port,
      );
      if (!found || !listener)
        throw new Error(`No load balancer listens at ${host}:${port}. "drover status CLUSTER" lists the endpoints.`);
      if (!interfaces.has(listener.balancerArn))
        throw new Error('Only container hosts carry traffic. Use "drover sandbox up --hosts containers".');
      const caller = { privateIp: from ?? (found.isPublic ? INTERNET_ADDRESS : found.privateIp), groupIds: [] };
      const server = createServer();
      serve(listener.arn, server, () => Promise.resolve(caller));
      await once(server.listen(0, '127.0.0.1'), 'listening');
      return (server.address() as AddressInfo).port;
    },

    close: () => closeAllBut(() => false),
  };
}
