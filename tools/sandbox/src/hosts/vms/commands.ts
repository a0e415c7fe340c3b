import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { CommandResult, HostCommand, HostSpec } from '../hosts.ts';
import type { Agent, Message } from './agent.ts';

/** Runs a command to its end, with no input. */
export function exec(agent: Agent, request: Message): Promise<Omit<CommandResult, 'timedOut'>> {
  return new Promise((resolve) => {
    const output: Record<1 | 2, Buffer[]> = { 1: [], 2: [] };
    const text = (fd: 1 | 2) => Buffer.concat(output[fd]).toString();
    const send = agent.open(({ data = '', fd = 1, status }) => {
      if (status === undefined) output[fd].push(Buffer.from(data, 'base64'));
      else resolve({ exitCode: status, stdout: text(1), stderr: text(2) });
    });
    send({ env: {}, ...request });
    send({ end: true });
  });
}

/** As the SSM agent does it: from a file, through `sh -c`, in the agent's own environment, which has no HOME. */
export async function runAsAgent(agent: Agent, host: HostSpec, command: HostCommand): Promise<CommandResult> {
  const deadline = performance.now() + command.timeoutSeconds * 1000;
  const result = await exec(agent, {
    argv: ['timeout', '--signal=KILL', `${command.timeoutSeconds}`, 'sh', '-c'],
    env: { AWS_SSM_INSTANCE_ID: host.instanceId, AWS_SSM_REGION_NAME: host.region },
    script: command.script,
  });
  return { ...result, timedOut: result.exitCode !== 0 && performance.now() >= deadline };
}

/** What to run on this machine so that `argv` runs in the guest, by way of the socket that `serveCommands` has. */
export const commandLine = (socket: string, argv: readonly string[]): string[] => [
  ...[process.execPath, join(import.meta.dirname, 'enter.mjs'), socket],
  ...argv,
];

/** Joins each client of a Unix socket to a stream of the agent's. */
export async function serveCommands(socket: string, agentNow: () => Agent | undefined): Promise<Server> {
  const server = createServer((client) => {
    const agent = agentNow();
    client.on('error', () => undefined);
    if (!agent) return void client.destroy();
    const send = agent.open((message) => client.write(`${JSON.stringify(message)}\n`));
    createInterface(client)
      .on('error', () => undefined)
      .on('line', (line) => void (line.endsWith('}') && send(JSON.parse(line) as Message)));
    client.on('close', () => send({ close: true }));
  });
  await once(server.listen(socket), 'listening');
  return server;
}
