// A stand-in for Rancher's system agent and for the RKE2 or K3s that it would start. It runs no Kubernetes: it opens
// the ports that its roles would use, and reports those of other nodes that it cannot reach.
import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import { RESOLVER_ADDRESS } from '../../hosts/hosts.ts';
import { send } from '../http.ts';
import { answers } from '../probe.ts';
import { repeat } from '../repeat.ts';
import type { Report } from '../server/objects.ts';
import type { Plan } from '../server/planner.ts';

const STATE = '/var/lib/rancher/agent';
const connection = readFileSync(`${STATE}/rancher2_connection_info.json`, 'utf8');
const { server, token } = JSON.parse(connection) as Record<'server' | 'token', string>;
const ca = existsSync(`${STATE}/ca.pem`) ? readFileSync(`${STATE}/ca.pem`) : undefined;
const ip = networkInterfaces()['eth0']?.find(({ family }) => family === 'IPv4')?.address ?? '';
const [listening, reached] = [new Set<string>(), new Set<string>()];

function listen(port: string): void {
  if (listening.has(port)) return;
  listening.add(port);
  const number = Number(port.split(':')[1]);
  if (port.startsWith('tcp')) return void createServer((socket) => socket.destroy()).listen(number);
  const socket = createSocket('udp4').bind(number);
  socket.on('message', (message, from) => socket.send(message, from.port, from.address));
}

async function probe(endpoint: string): Promise<string[]> {
  if (!reached.has(endpoint) && !(await answers(endpoint))) return [`waiting for probes: cannot reach ${endpoint}`];
  reached.add(endpoint);
  return [];
}

/** A pod does not read the node's hosts file. */
async function probeAsPod(): Promise<string[]> {
  const resolver = new Resolver({ timeout: 1000, tries: 2 });
  resolver.setServers([RESOLVER_ADDRESS]);
  const name = new URL(server).hostname;
  const addresses = await resolver.resolve4(name).catch(() => []);
  const works = await Promise.all(addresses.map((address) => answers(`tcp://${address}:443`)));
  return works.includes(true) ? [] : [`waiting for cluster agent to connect: a pod cannot reach ${name}`];
}

let report: Report = { hostname: hostname(), ip, listens: [], problems: [] };
console.log(`A stand-in for Rancher's system agent is connecting to ${server}`);
await repeat(1000, async () => {
  const headers = { authorization: `Bearer ${token}` };
  const { status, body } = await send(
    `${server}/v3/connect/plan`,
    { method: 'POST', ca, headers },
    JSON.stringify(report),
  );
  if (status !== 200 || !body.startsWith('{')) throw new Error(`${server} answered ${status}: ${body}`);
  const plan = JSON.parse(body) as Plan;
  plan.listen.forEach(listen);
  const probes = [...plan.reach.map(probe), ...(plan.hostsAgentPod ? [probeAsPod()] : [])];
  const problems = (await Promise.all(probes)).flat();
  report = { ...report, plan: plan.id, listens: [...listening], problems, left: plan.leave };
  if (problems.length > 0) throw new Error(problems.join('\n'));
});
