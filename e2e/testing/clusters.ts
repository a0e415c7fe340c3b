import { EC2 } from '@aws-sdk/client-ec2';
import { IAM } from '@aws-sdk/client-iam';
import { SSM } from '@aws-sdk/client-ssm';
import { expect, vi } from 'vitest';
import type { Sandbox } from './sandbox.ts';

export const example = (name: string) => new URL(`../../examples/${name}`, import.meta.url).pathname;

/** The standard output of a command that must succeed. */
export async function ok(running: Promise<{ status: number | null; stdout: string; stderr: string }>) {
  const { status, stdout, stderr } = await running;
  expect(status, `${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

export const fileOf = (sandbox: Sandbox, spec: { name: string } & Record<string, unknown>) =>
  sandbox.file(`${spec.name}.json`, JSON.stringify(spec, null, 2));

export const apply = async (sandbox: Sandbox, file: string, ...flags: string[]) =>
  JSON.parse(await ok(sandbox.drover(['apply', file, '--yes', '--json', ...flags])));

export const statusOf = async (sandbox: Sandbox, name: string) =>
  JSON.parse(await ok(sandbox.drover(['status', name, '--json'])));

export const remove = async (sandbox: Sandbox, name: string, ...flags: string[]) =>
  JSON.parse(await ok(sandbox.drover(['delete', name, '--yes', '--json', ...flags])));

/** Follows an operation that the API has accepted to its end. */
export async function ended(sandbox: Sandbox, { cluster, id }: { cluster: string; id: string }) {
  const read = async () => (await sandbox.api('GET', `/v1/clusters/${cluster}/operations/${id}`)).body;
  await vi.waitUntil(async () => (await read()).state !== 'running', { timeout: 600_000, interval: 400 });
  return read();
}

/** Runs bash on a node, with the settings of node.env and the operator's tokens. */
export async function asOperator(sandbox: Sandbox, cluster: string) {
  const { env } = (await sandbox.api('GET', `/v1/credentials/${cluster}`)).body;
  const tokens = Object.entries(env).filter(([name]) => name.endsWith('_TOKEN'));
  const prelude = `set -euo pipefail -a; . /etc/drover/node.env; ${tokens.map((pair) => pair.join('=')).join('; ')}`;
  return (node: string, script: string, input?: string) => sandbox.exec(node, `${prelude}; ${script}`, { input });
}

/** Waits until a script succeeds, and returns its output. */
export async function eventually(run: () => ReturnType<Sandbox['exec']>, seconds = 120) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const result = await run().catch((error) => ({ status: 1, stdout: '', stderr: String(error) }));
    if (result.status === 0 || Date.now() > deadline) return ok(Promise.resolve(result));
    await new Promise((resolve) => setTimeout(resolve, 500));
  }
}

/** Reboots through EC2, and returns once the host runs a new systemd that has finished starting. */
export async function reboot(sandbox: Sandbox, nodes: { name: string; instanceId: string }[]) {
  for (const { name } of nodes) await ok(sandbox.exec(name, 'touch /run/before-reboot'));
  await new EC2(sandbox.aws).rebootInstances({ InstanceIds: nodes.map(({ instanceId }) => instanceId) });
  const booted = '[ ! -e /run/before-reboot ] && [[ $(systemctl is-system-running) =~ running|degraded ]]';
  for (const { name } of nodes) await eventually(() => sandbox.exec(name, booted));
}

/** Everything in the account that still has the cluster's tag or path. */
export async function leftovers(sandbox: Sandbox, cluster: string) {
  const ec2 = new EC2(sandbox.aws);
  const Filters = [{ Name: 'tag:drover:cluster', Values: [cluster] }];
  const { Reservations = [] } = await ec2.describeInstances({ Filters });
  const { Parameters = [] } = await new SSM(sandbox.aws).describeParameters({});
  const { Roles = [] } = await new IAM(sandbox.aws).listRoles({ PathPrefix: sandbox.settings.nodeRights.path });
  return [
    ...Reservations.flatMap(({ Instances = [] }) => Instances)
      .filter(({ State }) => State!.Name !== 'terminated')
      .map(({ InstanceId }) => InstanceId),
    ...(await ec2.describeVolumes({ Filters })).Volumes!.map(({ VolumeId }) => VolumeId),
    ...(await ec2.describeSecurityGroups({ Filters })).SecurityGroups!.map(({ GroupId }) => GroupId),
    ...(await ec2.describeVpcs({ Filters })).Vpcs!.map(({ VpcId }) => VpcId),
    ...(await ec2.describeAddresses({ Filters })).Addresses!.map(({ AllocationId }) => AllocationId),
    // A cluster's two parameters count as one, under the name by which a deletion lists them.
    ...new Set(
      Parameters.map(({ Name }) => Name!.replace(/\/issued$/, '/root')).filter((name) =>
        name.includes(`/clusters/${cluster}/`),
      ),
    ),
    ...Roles.map(({ Arn }) => Arn!).filter((arn) => arn.includes(cluster)),
  ];
}

/** The changing EC2 calls that `work` causes. */
export async function ec2ChangesDuring(sandbox: Sandbox, work: () => Promise<unknown>) {
  const before = (await sandbox.calls()).length;
  await work();
  const calls = (await sandbox.calls()).slice(before);
  return calls.filter(({ service, mutating }) => service === 'ec2' && mutating).map(({ action }) => action);
}

/** The places, readable with read-only rights, that hold any of the secrets. */
export async function leaks(sandbox: Sandbox, secrets: readonly string[]) {
  return Object.entries(await sandbox.readable()).flatMap(([place, text]) => {
    expect(text.length, `${place} was read`).toBeGreaterThan(100);
    return secrets.filter((secret) => text.includes(secret)).map((secret) => `${place}: ${secret.slice(0, 6)}…`);
  });
}

/** Applies without the CLI's start-up time. The operation must succeed. */
export async function applyThroughApi(sandbox: Sandbox, body: { name: string }, query = '') {
  const accepted = await sandbox.api('PUT', `/v1/clusters/${body.name}${query}`, { body });
  expect(accepted.status, JSON.stringify(accepted.body)).toBe(202);
  const operation = await ended(sandbox, accepted.body);
  expect(operation.state, JSON.stringify(operation.failure)).toBe('succeeded');
  return operation;
}

export const viewOf = async (sandbox: Sandbox, name: string) => (await sandbox.api('GET', `/v1/clusters/${name}`)).body;

/** The plan, as lines such as "replace node web-app-1". */
export async function planOf(sandbox: Sandbox, body: { name: string }): Promise<string[]> {
  const reply = await sandbox.api('POST', `/v1/clusters/${body.name}/plan`, { body });
  expect(reply.status, JSON.stringify(reply.body)).toBe(200);
  return reply.body.changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
}
