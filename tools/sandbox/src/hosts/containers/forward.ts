import { spawn } from 'node:child_process';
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
 * Returns the function that undoes it.
 */
export async function forward(namespacePath: string, endpoints: readonly string[]): Promise<() => void> {
  const servers: Server[] = [];
  const sockets = new Set<Socket>();
  const close = () => {
    for (const server of servers) server.close();
    for (const socket of sockets) socket.destroy();
  };

  const program = [process.execPath, join(import.meta.dirname, 'listen.ts')];
  const child = spawn('nsenter', [`--net=${namespacePath}`, ...program, ...endpoints], {
    env: { PATH: searchPath() },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  child.on('message', (_endpoint, handle) => {
    const server = handle as Server;
    const target = server.address() as AddressInfo;
    server.on('connection', (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)));
      relay(socket, target);
    });
    if (servers.push(server) === endpoints.length) child.disconnect();
  });
  await once(child, 'exit');
  if (servers.length === endpoints.length) return close;
  close();
  throw new Error(`Could not listen on ${endpoints.join(' and ')} in ${namespacePath}.`);
}
