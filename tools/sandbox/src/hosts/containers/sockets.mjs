// Run inside a network namespace. It opens the sockets that its parent asks for, and hands them over.
import { connect, createServer } from 'node:net';
import process from 'node:process';
import { clearTimeout, setTimeout } from 'node:timers';

const CONNECT_TIMEOUT_MS = 5_000;

process.on('message', ({ id, host, port, listens }) => {
  // A paused socket reads nothing, so what a server says first is left for the parent.
  const socket = listens ? createServer().listen(port, host) : connect({ host, port }).pause();
  const timer = setTimeout(() => socket.destroy?.(new Error('timed out')), CONNECT_TIMEOUT_MS);
  socket.once('error', ({ message }) => (clearTimeout(timer), process.send({ id, message })));
  socket.once(listens ? 'listening' : 'connect', () => {
    clearTimeout(timer);
    process.send({ id }, socket, () => listens && socket.close());
  });
});
process.on('disconnect', () => process.exit());
