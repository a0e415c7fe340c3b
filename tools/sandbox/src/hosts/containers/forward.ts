import { spawn } from 'node:child_process';
import { Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, type AddressInfo, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { searchPath } from '../../programs/execute.ts';

function relay(inner: Socket, { address, port }: AddressInfo): void {
  const outer = connect({ host: address, port, allowHalfOpen: true, noDelay: true });
  inner.allowHalfOpen = true;
  inner.setNoDelay().pipe(outer).pipe(inner);
  inner.on('error', () => undefined).on('close', () => outer.destroy());
  outer.on('error', () => inner.destroy());
}

/**
 * Makes loopback endpoints of this machine, each `address:port`, answer at the same place inside a network namespace.
 * An endpoint on port 53 is not relayed: its UDP socket goes to `onDns`. Returns the function that undoes it.
 */
export async function forward(
  namespacePath: string,
  endpoints: readonly string[],
  onDns?: (socket: UdpSocket) => void,
): Promise<() => void> {
  const servers: (Server | UdpSocket)[] = [];
  const sockets = new Set<Socket>();
  const close = () => {
    for (const server of servers) server.close();
    for (const socket of sockets) socket.destroy();
  };

  const program = [process.execPath, join(import.meta.dirname, 'listen.mjs')];
  const child = spawn('nsenter', [`--net=${namespacePath}`, ...program, ...endpoints], {
    env: { PATH: searchPath() },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  child.on('message', (_endpoint, handle) => {
    const server = handle as Server | UdpSocket;
    if (servers.push(server) === endpoints.length) child.disconnect();
    if (server instanceof UdpSocket) return onDns?.(server);
    const target = server.address() as AddressInfo;
    server.on('connection', (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)));
      relay(socket, target);
    });
  });
  await once(child, 'exit');
  if (servers.length === endpoints.length) return close;
  close();
  throw new Error(`Could not listen on ${endpoints.join(' and ')} in ${namespacePath}.`);
}
