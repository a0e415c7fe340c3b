import { ownerTags, systemClock, toTagList } from '@drover/core';
import { createReplyKey } from '@drover/core/crypto';
import type { Action, TaskReply } from '@drover/core/model';
import { nodeChannel, probeNodes, type NodeTask, type SentCommand } from '@drover/core/run-command';
import { fakeAws } from '@drover/core/testing';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { HostNetwork, Hosts, HostSpec } from '../hosts.ts';

const ANYWHERE = [{ protocol: 'all', cidrs: ['0.0.0.0/0'] }] as const;
export const OPEN: HostNetwork = { ingress: ANYWHERE, egress: ANYWHERE, internet: true };

export const newId = (prefix: string) => `${prefix}-0${randomBytes(8).toString('hex')}`;

export async function until(condition: () => unknown) {
  while (!(await condition())) await setTimeout(10);
}

/** The real channel in front of a set of hosts, with stand-ins for Run Command and the bucket. */
export async function createRig(hosts: Hosts) {
  const objects = new Map<string, Uint8Array>();
  const bucket = createServer(async (request, response) => {
    const name = request.url!.slice(1).split('?')[0]!;
    if (request.method === 'PUT') objects.set(name, await buffer(request));
    response.writeHead(objects.has(name) ? 200 : 404).end(request.method === 'GET' ? objects.get(name) : '');
  });
  await once(bucket.listen(0, '127.0.0.1'), 'listening');
  const { port } = bucket.address() as AddressInfo;
  const transfers = {
    put: async (name: string, sealed: Uint8Array) => void objects.set(name, sealed),
    get: async (name: string) => objects.get(name)!,
    urlFor: async (method: string, name: string) => `http://127.0.0.1:${port}/${name}?method=${method}&signature=a%2Fb`,
  };

  const { ssm: runCommand, store, services, settings } = fakeAws();
  runCommand.agent = (id, invocation) => hosts.run(id, invocation);
  const clock = { ...systemClock };
  const channel = nodeChannel({ ssm: services.ssm, transfers, clock, settings, replyKey: await createReplyKey() });
  const networks = new Map<string, HostNetwork>();

  async function send(tasks: NodeTask[]) {
    const sent: SentCommand[] = [];
    for (const { target } of tasks) store.add('i', { InstanceId: target.instanceId, State: { Name: 'running' } });
    await channel.send(tasks, { comment: 'test', onSent: async (command) => void sent.push(command) });
    return sent;
  }

  async function outcomesOf(sent: SentCommand[]) {
    await until(async () => [...(await channel.collect(sent)).values()].every(({ state }) => state !== 'pending'));
    return [...(await channel.collect(sent)).values()];
  }

  async function ask(target: NodeTask['target'], actions: Action[]): Promise<TaskReply> {
    const [outcome] = await outcomesOf(await send([{ target, actions }]));
    if (outcome?.state !== 'done') throw new Error(JSON.stringify(outcome));
    return outcome.reply;
  }

  async function outputs(target: NodeTask['target'], actions: Action[]) {
    const { results, failure } = await ask(target, actions);
    if (failure) throw new Error(`${failure.code}: ${failure.message}\n${failure.log}`);
    return results.map((result) => result.output);
  }

  async function setNetwork(instanceId: string, network: HostNetwork) {
    await hosts.setNetwork(networks.set(instanceId, network));
  }

  async function launch(given: Partial<HostSpec> = {}) {
    const number = networks.size + 10;
    const [instanceId, privateIp] = [newId('i'), `10.0.${number >> 7}.${(number & 127) + 4}`];
    await setNetwork(instanceId, OPEN);
    const place = { region: 'us-east-1', zone: 'us-east-1a', vpcId: 'vpc-1' };
    await hosts.launch({ instanceId, privateIp, image: 'bare', bus: 'nvme', disks: [], ...place, ...given });
    await until(() => hosts.isUp(instanceId));
    return { instanceId, privateIp };
  }

  async function enroll(given: Partial<HostSpec> = {}) {
    const host = await launch(given);
    const [envelopeKey] = await outputs(host, [{ do: 'envelope-key' }]);
    const target = { ...host, envelopeKey };
    return {
      ...target,
      ask: (...actions: Action[]) => ask(target, actions),
      run: (...actions: Action[]) => outputs(target, actions),
      read: async (path: string) => (await outputs(target, [{ do: 'exec', argv: ['cat', path], seconds: 120 }]))[0],
      /** Gives the results of the check document, for a node whose node.env has the name `probed`. */
      async probe(...probes) {
        const owner = { stack: 'rig', cluster: 'rig', clusterId: newId('check') };
        store.add('i', { InstanceId: host.instanceId, State: { Name: 'running' }, Tags: toTagList(ownerTags(owner)) });
        const tasks = [{ name: 'probed', instanceId: host.instanceId, probes }];
        const [results] = (await probeNodes({ ssm: services.ssm, transfers, clock, settings }, owner, tasks)).values();
        return results;
      },
      async reboot() {
        await hosts.reboot(host.instanceId);
        await until(() => hosts.isUp(host.instanceId));
      },
    };
  }

  async function close() {
    await hosts.close();
    bucket.close().closeAllConnections();
  }

  return { hosts, port, objects, clock, runCommand, send, outcomesOf, ask, outputs, setNetwork, launch, enroll, close };
}

export type Rig = Awaited<ReturnType<typeof createRig>>;
export type TestNode = Awaited<ReturnType<Rig['enroll']>>;
