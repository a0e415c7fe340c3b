import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { EC2 } from '@aws-sdk/client-ec2';
import { expect, vi } from 'vitest';
import { ended, viewOf } from './clusters.ts';
import type { Sandbox } from './sandbox.ts';

export const historyOf = async (sandbox: Sandbox, name: string) =>
  (await sandbox.api('GET', `/v1/clusters/${name}/operations`)).body.operations;

export async function succeeded(sandbox: Sandbox, started: { cluster: string; id: string }) {
  const operation = await ended(sandbox, started);
  expect(operation.state, JSON.stringify(operation.failure)).toBe('succeeded');
  return operation;
}

/** Waits for Drover to start an operation because of `cause`, and for its success. */
export async function unasked(sandbox: Sandbox, name: string, cause: () => Promise<unknown>) {
  const [before] = await historyOf(sandbox, name);
  await cause();
  const latest = async () => (await historyOf(sandbox, name))[0];
  await vi.waitUntil(async () => (await latest()).id !== before.id, { timeout: 60_000, interval: 200 });
  return succeeded(sandbox, await latest());
}

/** Ends or stops nodes behind Drover's back, and waits until EC2 has done it. */
export async function byHand(sandbox: Sandbox, cluster: string, state: 'terminated' | 'stopped', names: string[]) {
  const ec2 = new EC2(sandbox.aws);
  const nodes = (await viewOf(sandbox, cluster)).nodes.filter(({ name }) => names.includes(name));
  const InstanceIds = nodes.map(({ instanceId }) => instanceId);
  await (state === 'stopped' ? ec2.stopInstances({ InstanceIds }) : ec2.terminateInstances({ InstanceIds }));
  const states = async () =>
    (await ec2.describeInstances({ InstanceIds })).Reservations!.flatMap((one) =>
      one.Instances!.map((i) => i.State!.Name),
    );
  await vi.waitUntil(async () => (await states()).every((one) => one === state), { timeout: 120_000, interval: 100 });
  return nodes;
}

/** Terminates the nodes and deletes their volumes. */
export async function destroy(sandbox: Sandbox, cluster: string, names: string[]) {
  const nodes = await byHand(sandbox, cluster, 'terminated', names);
  for (const { volumeId } of nodes.flatMap(({ volumes }) => volumes)) {
    await new EC2(sandbox.aws).deleteVolume({ VolumeId: volumeId });
  }
}

/** Stands in for waiting: moves a time in one of Drover's records a year into the past. */
export async function backdate(sandbox: Sandbox, { pk, sk }: { pk: string; sk: string }, field: string) {
  const [table, TableName] = [new DynamoDB(sandbox.aws), sandbox.settings.table];
  const { Item } = await table.getItem({ TableName, Key: { pk: { S: pk }, sk: { S: sk } } });
  const data = { ...JSON.parse(Item!.data.S!), [field]: new Date(Date.now() - 365 * 86_400_000).toISOString() };
  await table.putItem({ TableName, Item: { ...Item, data: { S: JSON.stringify(data) } } });
}
