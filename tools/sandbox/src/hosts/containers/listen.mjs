// Run inside a host's network namespace, with ADDRESS:PORT arguments; port 53 is UDP.
// A socket stays in the namespace where it was made, so the parent can go on using these after this process has ended.
// It is JavaScript because stripping types would double the time that this adds to every launch.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import process from 'node:process';

for (const endpoint of process.argv.slice(2)) {
  const [host, port] = endpoint.split(':');
  const server = port === '53' ? createSocket('udp4').bind(53, host) : createServer().listen(Number(port), host);
  await once(server, 'listening');
  await new Promise((resolve) => process.send(endpoint, server, resolve));
}
process.on('disconnect', () => process.exit());
