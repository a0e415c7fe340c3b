import type { Latency } from '@drover/sandbox/gateway/types';

/** In seconds. These are assumptions, so a time that is taken under them is a modelled time. */
const LATENCY: Latency = {
  instanceRunning: 5,
  ssmRegistration: 45,
  volumeCreate: 1.5,
  volumeAttach: 2,
  command: 3,
};

export const MODELLED = { hosts: 'simulated', latency: LATENCY, rateLimits: true } as const;

const TARGETS_PER_COMMAND = 50;

/** When a full token bucket lets the last of `count` through. */
const drain = (count: number, burst: number, perSecond: number): number => Math.max(0, count - burst) / perSecond;

const trip = (nodes: number): number => drain(Math.ceil(nodes / TARGETS_PER_COMMAND), 5, 5) + LATENCY.command;

/**
 * The least time in which the limits let a cluster become ready. Commanding the nodes and naming them can run side by
 * side, so the longer chain is the bound. Drover can start neither before the instances run, and its bootstrap takes three
 * round trips where this counts one.
 */
export function leastSeconds(servers: number, clients: number): number {
  const nodes = servers + clients;
  // EC2 launches 1,000 instances at once and then 2 a second, and takes 100 CreateTags calls and then 10 a second.
  const online = drain(nodes, 1000, 2) + LATENCY.ssmRegistration;
  // Fetch the keys, start the servers, write the ACLs, start the clients, ask for health.
  const commanded = online + trip(nodes) + trip(servers) + trip(1) + trip(clients) + trip(1);
  const named = drain(nodes, 100, 10);
  return Math.max(commanded, named);
}
