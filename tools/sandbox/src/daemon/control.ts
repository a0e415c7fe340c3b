import type { Settings } from '@drover/core';
import { randomBytes } from 'node:crypto';
import type { Outputs } from '../cloud/deploy/deployer.ts';
import type { AwsEvent } from '../cloud/events.ts';
import type { InvocationReport } from '../cloud/lambda/lambdas.ts';
import { jsonAnswer, serveOnLoopback, type LoopbackServer } from '../cloud/loopback.ts';
import type { Description } from '../cloud/workflows/execution.ts';
import type { HistoryEvent } from '../cloud/workflows/history.ts';
import type { CallRecord, CommandRecord, Denial, Fault } from '../gateway/types.ts';
import type { MirrorRequest } from '../mirror/mirror.ts';
import type { Serving } from './directory.ts';

/** What a running sandbox can be asked beyond AWS's APIs. Arguments and results travel as JSON. */
export interface Control {
  stack(): { outputs: Outputs; settings: Settings };
  /** Builds and deploys the stack again, keeping all clusters. */
  reload(): Promise<void>;
  /** Loses this region's snapshots and Vault keys, gets the other's, and deploys a second stack. Returns its API's URL. */
  failOver(): Promise<string>;
  /** The command line that runs `argv` on a container host, given by its node's name or its instance id. */
  commandLine(node: string, argv: readonly string[]): Promise<string[]>;
  /** Makes a port of this machine's loopback address answer at that of every container host. */
  expose(port: number): Promise<void>;
  /** Opens a port of 127.0.0.1 that leads to a load balancer, as if from the address `from`. Returns that port. */
  forward(host: string, port: number, from?: string): Promise<number>;
  calls(): readonly CallRecord[];
  denials(): readonly Denial[];
  commands(): readonly CommandRecord[];
  executions(): (Description & { history: readonly HistoryEvent[] })[];
  invocations(): readonly InvocationReport[];
  /** Has every function start cold. */
  coolLambdas(): Promise<void>;
  mirrorRequests(): readonly MirrorRequest[];
  addFault(fault: Fault): void;
  clearFaults(): void;
  /** Runs the scheduled check now. Returns when it has ended; the operations that it starts go on. */
  fireSchedules(): Promise<void>;
  publishEvent(event: AwsEvent): Promise<void>;
  /** How many messages each queue holds, by its ARN. */
  queueLengths(): Record<string, number>;
  /** Has the table's changes since the last call announced, and returns the events. */
  announce(): Promise<AwsEvent[]>;
  /** Ends running invocations as a time-out does, and returns how many. `part` is part of a function's name. */
  interruptLambdas(part?: string): Promise<number>;
}

export type RemoteControl = {
  readonly [M in keyof Control]: (...args: Parameters<Control[M]>) => Promise<Awaited<ReturnType<Control[M]>>>;
};

/** Other users of the machine can reach the port, but cannot read the token. */
export async function serveControl(control: Control): Promise<LoopbackServer & { token: string }> {
  const token = randomBytes(24).toString('hex');
  const methods = new Map(Object.entries(control) as [string, (...args: unknown[]) => unknown][]);
  const server = await serveOnLoopback(async ({ url, headers, body }) => {
    if (headers['authorization'] !== `Bearer ${token}`) return jsonAnswer(403, { message: 'Wrong control token.' });
    const method = methods.get(url.slice(1));
    if (!method) return jsonAnswer(404, { message: `The sandbox has no control ${url}.` });
    const args = (JSON.parse(body.toString()) as unknown[]).map((argument) => argument ?? undefined);
    return jsonAnswer(200, { result: await method(...args) });
  });
  return { ...server, token };
}

export function remoteControl({ controlUrl, controlToken }: Serving): RemoteControl {
  const remote =
    (method: keyof Control) =>
    async (...args: unknown[]): Promise<never> => {
      const headers = { authorization: `Bearer ${controlToken}` };
      const response = await fetch(`${controlUrl}/${method}`, { method: 'POST', headers, body: JSON.stringify(args) });
      const { result, message } = (await response.json()) as { result: never; message?: string };
      if (!response.ok) throw new Error(message);
      return result;
    };
  return {
    stack: remote('stack'),
    reload: remote('reload'),
    failOver: remote('failOver'),
    commandLine: remote('commandLine'),
    expose: remote('expose'),
    forward: remote('forward'),
    calls: remote('calls'),
    denials: remote('denials'),
    commands: remote('commands'),
    executions: remote('executions'),
    invocations: remote('invocations'),
    coolLambdas: remote('coolLambdas'),
    mirrorRequests: remote('mirrorRequests'),
    addFault: remote('addFault'),
    clearFaults: remote('clearFaults'),
    fireSchedules: remote('fireSchedules'),
    publishEvent: remote('publishEvent'),
    queueLengths: remote('queueLengths'),
    announce: remote('announce'),
    interruptLambdas: remote('interruptLambdas'),
  };
}
