import { SETTINGS_VARIABLE, TAG, type Settings } from '@drover/core';
import { buildAssembly } from '../cloud/assembly.ts';
import { adminConfig } from '../cloud/client-config.ts';
import type { Log } from '../programs/execute.ts';
import type { Control } from './control.ts';
import type { Parts } from './parts.ts';

async function instanceOf(gatewayUrl: string, node: string): Promise<string> {
  // Loaded late, because it takes longer than any other client and only this needs it.
  const { EC2 } = await import('@aws-sdk/client-ec2');
  const { Reservations = [] } = await new EC2(adminConfig(gatewayUrl)).describeInstances({
    Filters: [
      {
        Name: /^i-[0-9a-f]{8,}$/.test(node) ? 'instance-id' : `tag:${TAG.node}`,
        Values: [node.replaceAll(/[*?\\]/g, '\\$&')],
      },
      { Name: 'instance-state-name', Values: ['pending', 'running'] },
    ],
  });
  const id = Reservations[0]?.Instances?.[0]?.InstanceId;
  if (!id) throw new Error(`No running node is named "${node}". "drover status CLUSTER" lists a cluster's nodes.`);
  return id;
}

export function controlsOf(parts: Parts, log: Log): Control {
  const { gateway, mirror, realHosts } = parts;
  let { cloud } = parts;
  let lastReload: Promise<unknown> = Promise.resolve();
  return {
    stack() {
      const settings = cloud.lambdas.definitions()[0]?.variables[SETTINGS_VARIABLE] ?? '';
      return { outputs: cloud.outputs(), settings: JSON.parse(settings) as Settings };
    },
    reload() {
      const reload = lastReload.then(async () => cloud.deploy(await buildAssembly(log)));
      lastReload = reload.catch(() => undefined);
      return reload;
    },
    async failOver() {
      cloud.events.close();
      await gateway.failOver();
      cloud = await parts.startStack('Standby');
      return cloud.apiUrl;
    },
    async commandLine(node, argv) {
      if (!realHosts) throw new Error('Simulated hosts run no commands. Use "drover sandbox up --hosts containers".');
      return realHosts.commandLine(await instanceOf(gateway.url, node), argv);
    },
    expose: async (port) => realHosts?.expose(port),
    forward: gateway.forwardToBalancer,
    calls: () => gateway.calls,
    denials: () => gateway.denials,
    commands: () => gateway.commands,
    executions: () => cloud.workflows.executions().map(({ description, history }) => ({ ...description, history })),
    invocations: () => cloud.lambdas.invocations,
    coolLambdas: () => cloud.lambdas.cool(),
    mirrorRequests: () => mirror.requests,
    addFault: (fault) => gateway.faults.add(fault),
    fireSchedules: () => cloud.events.fireSchedules(),
    publishEvent: (event) => cloud.events.publish(event),
    queueLengths: () => cloud.queues.lengths(),
    announce: () => cloud.stream.deliver(),
    clearFaults: () => gateway.faults.clear(),
    interruptLambdas: (part) => cloud.lambdas.interrupt(part),
  };
}
