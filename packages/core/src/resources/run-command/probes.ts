import { randomBytes } from 'node:crypto';
import { batchesOf } from '../../batches.ts';
import { required } from '../../errors.ts';
import type { ActionResult } from '../../model/actions.ts';
import type { Probe } from '../../model/health.ts';
import { ownerTags, type Owner } from '../../tags.ts';
import type { ChannelDeps, SentCommand, TaskOutcome } from './channel.ts';
import { collector } from './collect.ts';
import { MAX_TARGETS } from './limits.ts';
import { unpackFields } from './reply.ts';
import { packFields } from './task.ts';

/** How long a node has to start the script, which is the least that SSM allows, and how long to answer. */
const DELIVERY_SECONDS = 30;
const ANSWER_SECONDS = 30;
const ENDED = new Set<string | undefined>(['Success', 'Failed', 'TimedOut', 'Cancelled']);

export interface ProbeTask {
  readonly name: string;
  readonly instanceId: string;
  readonly probes: readonly Probe[];
}

function fieldsOf(probe: Probe): string[] {
  if (probe.kind === 'reboot') return [probe.kind, '', '', ''];
  if (probe.kind === 'api') return [probe.kind, `${probe.port}${probe.path}`, probe.caFile, probe.text ?? ''];
  return probe.kind === 'mount' ? [probe.kind, probe.path, '', ''] : [probe.kind, probe.name, probe.user ?? '', ''];
}

/** The `probes` parameter of the check document. Nodes with the same probes share one list. */
function packProbes(taskId: string, tasks: readonly Omit<ProbeTask, 'instanceId'>[]): string {
  const lists = [...Map.groupBy(tasks, ({ probes }) => JSON.stringify(probes)).values()].flatMap((alike) => {
    const fields = alike[0]?.probes.flatMap(fieldsOf) ?? [];
    return [alike.map(({ name }) => name).join(' '), String(fields.length), ...fields];
  });
  return packFields([taskId, ...lists]).toString('base64');
}

/** Reads that parameter as the script does, for the stand-ins of nodes. Each probe is its kind and three arguments. */
export function probesFor(parameter: string, node: string): { taskId: string; probes: string[][] } {
  const [taskId = '', ...fields] = unpackFields(Buffer.from(parameter, 'base64'));
  for (let at = 0; at < fields.length; at += 2 + Number(fields[at + 1])) {
    if (fields[at]?.split(' ').includes(node))
      return { taskId, probes: batchesOf(4, fields.slice(at + 2, at + 2 + Number(fields[at + 1]))) };
  }
  return { taskId, probes: [] };
}

/** Asks again, less and less often, until `attempt` returns a value or the deadline has passed. */
export async function pollUntil<T>(
  { clock }: Pick<ChannelDeps, 'clock'>,
  deadline: number,
  attempt: () => Promise<T | undefined>,
): Promise<T | undefined> {
  for (let pause = 250; ; pause = Math.min(pause * 1.5, 3_000)) {
    await clock.sleep(pause);
    const result = await attempt();
    if (result !== undefined || clock.now() >= deadline) return result;
  }
}

async function sendProbes(
  deps: Omit<ChannelDeps, 'replyKey'>,
  { cluster }: Owner,
  tasks: readonly ProbeTask[],
  Targets: { Key: string; Values: string[] }[],
): Promise<Map<string, TaskOutcome>> {
  if (tasks.length === 0) return new Map();
  const { ssm, clock, settings } = deps;
  const [taskId, instanceIds] = [randomBytes(6).toString('hex'), tasks.map(({ instanceId }) => instanceId)];
  const { Command } = await ssm.SendCommand({
    DocumentName: settings.documents.check,
    Targets,
    Comment: `${cluster}: check`,
    TimeoutSeconds: DELIVERY_SECONDS,
    MaxConcurrency: '100%',
    MaxErrors: '100%',
    Parameters: { probes: [packProbes(taskId, tasks)], executionTimeout: [String(ANSWER_SECONDS)] },
  });
  const [commandId, deadline] = [required(Command?.CommandId, "The command's id"), clock.now() + ANSWER_SECONDS * 1000];
  const sent: SentCommand[] = [{ commandId, taskId, instanceIds, sealed: false, deadline }];
  const collect = collector(deps);

  // A listing takes a call for each 50 nodes, so a large cluster first waits for the command's own count.
  if (tasks.length > MAX_TARGETS) {
    await pollUntil(deps, deadline, async () => {
      const [command] = (await ssm.ListCommands({ CommandId: commandId })).Commands ?? [];
      return ENDED.has(command?.Status) || (command?.CompletedCount ?? 0) >= tasks.length || undefined;
    });
  }
  let outcomes = new Map<string, TaskOutcome>();
  await pollUntil(deps, deadline, async () => {
    outcomes = await collect(sent);
    return [...outcomes.values()].every(({ state }) => state !== 'pending') || undefined;
  });
  return outcomes;
}

/** Runs each node's probes with one command, whatever the number of nodes. Returns their results by instance id. */
export async function probeNodes(
  deps: Omit<ChannelDeps, 'replyKey'>,
  owner: Owner,
  tasks: readonly ProbeTask[],
): Promise<Map<string, readonly ActionResult[]>> {
  const answers = new Map<string, readonly ActionResult[]>();
  const byTag = Object.entries(ownerTags(owner)).map(([key, value]) => ({ Key: `tag:${key}`, Values: [value] }));
  async function ask(some: readonly ProbeTask[], targets: typeof byTag): Promise<void> {
    const outcomes = await sendProbes(deps, owner, some, targets);
    for (const { instanceId, probes } of some) {
      const outcome = outcomes.get(instanceId);
      if (outcome?.state === 'done' && outcome.reply.results.length === probes.length)
        answers.set(instanceId, outcome.reply.results);
    }
  }
  await ask(tasks, byTag);
  // One lost command says nothing about a node, so those that gave no answer are asked once more.
  const silent = tasks.filter(({ instanceId }) => !answers.has(instanceId));
  const Values = silent.map(({ instanceId }) => instanceId);
  await ask(silent, silent.length > MAX_TARGETS ? byTag : [{ Key: 'InstanceIds', Values }]);
  return answers;
}
