// Usage: enter.mjs SOCKET COMMAND...
// Runs a command as root in the virtual machine, with this process's input, output and exit status.
import { connect } from 'node:net';
import process from 'node:process';
import { createInterface } from 'node:readline';

const [path, ...command] = process.argv.slice(2);
const socket = connect(path);
const send = (message) => socket.write(`${JSON.stringify(message)}\n`);

// Through env, a command that is missing ends with a message and 127.
send({ argv: ['env', '--', ...command], env: { HOME: '/root', USER: 'root', LANG: 'C.UTF-8' } });
process.stdin.on('data', (data) => send({ data: data.toString('base64') })).on('end', () => send({ end: true }));

process.exitCode = 255;
for await (const line of createInterface(socket)) {
  const { data, fd, status } = JSON.parse(line);
  if (status !== undefined) {
    process.exitCode = status;
    break;
  }
  (fd === 2 ? process.stderr : process.stdout).write(data, 'base64');
}
socket.destroy();
process.stdin.destroy();
