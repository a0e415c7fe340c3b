import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { join } from 'node:path';
import { searchPath } from '../../programs/execute.ts';
import type { NetworkInterface } from '../hosts.ts';

interface Answer {
  readonly id: number;
  /** Why there is no socket. */
  readonly message?: string;
}

/** Gives this process sockets of another network namespace, through a child that lives there. */
export function socketsIn(namespacePath: string, address: string): NetworkInterface {
  const program = [process.execPath, join(import.meta.dirname, 'sockets.mjs')];
  const child = spawn('nsenter', [`--net=${namespacePath}`, ...program], {
    env: { PATH: searchPath() },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const waiting = new Map<number, (answer: Answer, handle?: unknown) => void>();
  const ended = once(child, 'exit').then(() => waiting.forEach((settle, id) => settle({ id, message: 'closed' })));
  let count = 0;
  child.on('message', (answer: Answer, handle) => waiting.get(answer.id)?.(answer, handle));

  const ask = <T>(request: { host: string; port: number; listens?: boolean }): Promise<T> =>
    new Promise((resolve, reject) => {
      const id = count++;
      waiting.set(id, ({ message }, handle) => {
        waiting.delete(id);
        if (handle) resolve(handle as T);
        else reject(new Error(message));
      });
      child.send({ id, ...request }, (error) => error && waiting.get(id)?.({ id, message: error.message }));
    });

  return {
    listen: (port) => ask<Server>({ host: address, port, listens: true }),
    connect: (host, port) => ask<Socket>({ host, port }),
    close: () => (child.kill(), ended),
  };
}
