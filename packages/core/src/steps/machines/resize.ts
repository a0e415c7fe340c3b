import { findInstancesById, isEnding } from '../../aws/ec2-listings.ts';
import type { _InstanceType, Instance } from '../../aws/ec2.ts';
import { isAwsError, tolerate } from '../../aws/errors.ts';
import { DroverError } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import type { NodeRecord } from '../../model/records.ts';
import { hasWrongType, isResized, typesFor } from '../../plan/resize.ts';
import { groupIn } from '../../plan/wanted.ts';
import { ownerFilters } from '../../tags.ts';
import { someOf } from '../../text.ts';
import type { StepContext } from '../../workflow/worker.ts';
import { ownNodes } from '../operation/unwell.ts';
import type { MachineContext } from './context.ts';
import { died } from './died.ts';

const DEADLINE_MINUTES = 20;
const PAUSE_MS = 2000;

const labelOf = (what: 'refused' | 'started' | 'full', { name }: NodeRecord, type = ''): string =>
  `${what}:${name}:${type}`;

const refusalsOf = ({ journal }: MachineContext, node: NodeRecord): [string, string][] =>
  journal.under<string>(labelOf('refused', node));

const logOf = (context: MachineContext, node: NodeRecord): string =>
  refusalsOf(context, node)
    .map(([, refusal]) => refusal)
    .join('\n');

/** The former type comes last, so that the machine runs again whatever EC2 lacks. */
function nextType({ pins, journal }: MachineContext, node: NodeRecord): string | undefined {
  const types = [...typesFor(node, pins.placements[node.group]), node.resizedFrom];
  return types.find((type) => journal.get(labelOf('refused', node, type)) === undefined);
}

async function startAs(context: MachineContext, node: NodeRecord, instance: Instance, type: string): Promise<void> {
  const { ec2, journal } = context;
  const { InstanceId = '', InstanceType, StateReason } = instance;
  const refuse = (code = ''): Promise<void> => journal.set({ [labelOf('refused', node, type)]: `${type}: ${code}` });
  // EC2 may accept a start, and stop the instance again.
  if (journal.get(labelOf('started', node, type)) && StateReason?.Code?.startsWith('Server.'))
    return refuse(StateReason.Code);
  try {
    if (InstanceType !== type)
      await ec2.ModifyInstanceAttribute({ InstanceId, InstanceType: { Value: type as _InstanceType } });
    await ec2.StartInstances({ InstanceIds: [InstanceId] });
    await journal.set({ [labelOf('started', node, type)]: true });
  } catch (error) {
    if (isAwsError(error, 'capacity', 'quota', 'rejected')) return refuse(error.code);
    if (!isAwsError(error, 'busy')) throw error;
  }
}

function recordRunning(context: MachineContext, node: NodeRecord, instance: Instance): Promise<void> {
  const { inventory, operation, spec } = context;
  const found = { instanceType: instance.InstanceType, publicIp: instance.PublicIpAddress, resizedFrom: undefined };
  const isBack = hasWrongType({ ...node, ...found }, groupIn(spec, node.group));
  const notResized = isBack ? { operation: operation.id, log: logOf(context, node) } : undefined;
  return inventory.save({ nodes: [{ ...node, ...found, notResized }] });
}

/** Takes one instance a step further, by the state that EC2 shows. */
async function advance(context: MachineContext, node: NodeRecord, instance: Instance): Promise<void> {
  const { ec2, journal } = context;
  if (isEnding(instance)) throw died(node, instance);
  const [state, type] = [instance.State?.Name, nextType(context, node)];
  if (type === undefined) {
    const tried = [...refusalsOf(context, node), ...journal.under(labelOf('started', node))];
    // Not even the former type has room, so all are tried again until the deadline.
    const cleared = Object.fromEntries(tried.map(([label]) => [label, undefined]));
    return journal.set({ ...cleared, [labelOf('full', node)]: logOf(context, node) });
  }
  if (state === 'stopped') return startAs(context, node, instance, type);
  if (state !== 'running') return;
  if (instance.InstanceType === type) return recordRunning(context, node, instance);
  await tolerate(ec2.StopInstances({ InstanceIds: [instance.InstanceId ?? ''] }), 'busy');
}

/** Fails for a machine that has its former type again. That waits until the round has put it back in service. */
export function requireResized({ inventory, operation }: StepContext): void {
  const node = inventory.nodes.find(({ notResized }) => notResized?.operation === operation.id);
  if (!node) return;
  throw new DroverError({
    code: 'NO_CAPACITY',
    node: node.name,
    message: `EC2 would not start ${node.name} with a new type in ${node.zone}, so it runs as ${node.instanceType} again.`,
    hint: `Add instance types to group ${node.group}, or apply again later.`,
    log: node.notResized?.log,
  });
}

/** Gives the round's plain machines their new type, by a stop and a start. It also finishes one that broke off. */
export async function resizeNodes(context: MachineContext): Promise<void> {
  const { ec2, inventory, journal, operation, owner, pins, progress, spec } = context;
  const staying = (): NodeRecord[] =>
    ownNodes(context).filter(({ leaving }) => leaving === 'restart' || leaving === 'update');
  const due = staying().filter(
    (record) =>
      !record.resizedFrom &&
      record.notResized?.operation !== operation.id &&
      isResized({ record, is: groupIn(spec, record.group), placement: pins.placements[record.group] }),
  );
  await inventory.save({ nodes: due.map((node) => ({ ...node, resizedFrom: node.instanceType })) });
  const left = (): NodeRecord[] => staying().filter(({ resizedFrom }) => resizedFrom);
  if (left().length === 0) return;
  const attempt = async (): Promise<NotYet | undefined> => {
    const nodes = new Map(left().map((node) => [node.instanceId ?? '', node]));
    const instances = await findInstancesById(ec2, [...nodes.keys()], ownerFilters(owner));
    await progress.concurrently(5, instances, async (instance) => {
      const node = nodes.get(instance.InstanceId ?? '');
      if (node) await advance(context, node, instance);
    });
    const [first] = left();
    if (!first) return undefined;
    const [names, log] = [someOf(left().map(({ name }) => name)), journal.get<string>(labelOf('full', first))];
    const seen = log
      ? `EC2 starts ${names} with no type, not even the former one.`
      : `EC2 has not stopped and started ${names}.`;
    const hint =
      'The disks are as they were. Apply again to start it, with more types under instanceType if EC2 has no room.';
    const failure = { node: first.name, message: `After ${DEADLINE_MINUTES} minutes, ${seen}`, hint, log };
    return new NotYet({ ...failure, code: log ? 'NO_CAPACITY' : 'INSTANCE_NOT_RUNNING' }, seen);
  };
  await progress.poll('resized', DEADLINE_MINUTES * 60, attempt, PAUSE_MS);
}
