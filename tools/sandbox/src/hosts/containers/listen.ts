// Run inside a host's network namespace, with ADDRESS:PORT arguments. A socket stays in the namespace
// where it was made, so the parent can go on accepting on these after this process has ended.
import { once } from 'node:events';
import { createServer } from 'node:net';

for (const endpoint of process.argv.slice(2)) {
  const [host, port] = endpoint.split(':');
  const server = createServer().listen(Number(port), host);
  await once(server, 'listening');
  await new Promise((resolve) => process.send?.(endpoint, server, resolve));
}
process.on('disconnect', () => process.exit());
