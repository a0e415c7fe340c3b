import { DroverError, required } from '../../errors.ts';
import { NotYet } from '../../model/progress.ts';
import { appliedHashOf } from '../../state/current-spec.ts';
import type { Executions } from '../../state/executions.ts';
import { guestsToRotate } from '../../state/joins.ts';
import { currentState } from '../../state/liveness.ts';
import { begin, newOperation, readLock, rejoin } from '../../state/lock.ts';
import { mayRotate } from '../../state/may-rotate.ts';
import type { StepContext } from '../../workflow/worker.ts';

export type GuestContext = StepContext & { readonly executions: Executions };

/** The operation that a guest is to run. With `ca`, it is a part of the replacement of the host's CA. */
interface GuestWork {
  readonly kind: 'rotate' | 'renew';
  readonly ca?: boolean;
}

const LOCK_SECONDS = 900;
/** A guest's operation has deadlines of its own, and a large cluster takes hours to restart. */
const RUN_SECONDS = 24 * 3600;
const LEAST_PAUSE_MS = 1000;

const failure = ({ owner }: GuestContext, name: string, what: string) => ({
  code: 'GUEST_NOT_ROTATED',
  message: `Cluster ${name}, which has joined ${owner.cluster}, ${what}`,
  hint: `Fix or delete ${name}, and run \`drover rotate ${owner.cluster}\` again. What ${name} relies on stays valid until then.`,
});

/** Returns the id of the guest's operation, or null for a guest that is gone. */
async function start(context: GuestContext, name: string, { kind, ca }: GuestWork): Promise<string | null | NotYet> {
  const { store, clock, operation } = context;
  const { cluster, running } = await readLock(context, name);
  if (running?.options?.forHost === operation.id && running.kind === kind) return (await rejoin(context, running)).id;
  if (!cluster || ['deleting', 'releasing'].includes(cluster.data.state)) return null;
  const busy = new NotYet(failure(context, name, 'is busy with another operation.'));
  if (running) return busy;
  if (!(await mayRotate(store, cluster.data))) throw new DroverError(failure(context, name, 'is not ready.'));
  const started = await begin(context, {
    operation: newOperation(clock, {
      cluster: name,
      kind,
      specHash: cluster.data.rolledOutSpecHash ?? appliedHashOf(cluster.data),
      deleteVolumes: false,
      caller: operation.caller,
      options: { forHost: operation.id, ca },
    }),
    before: cluster,
    after: cluster.data,
  });
  return started?.id ?? busy;
}

async function follow(context: GuestContext, name: string, id: string): Promise<true | NotYet> {
  const stored = required(await context.store.operation(name, id), `the operation ${id}`);
  const ended = await currentState(context, stored.data);
  if (ended.failure) throw new DroverError(failure(context, name, `could not follow: ${ended.failure.message}`));
  return (
    ended.state !== 'running' ||
    new NotYet(failure(context, name, 'has not finished its part.'), `\`drover operations ${name} ${id}\` is running.`)
  );
}

/** Starts an operation on a guest, and waits for it. A guest's nodes change only under its own lock. */
export async function runOnGuest(context: GuestContext, name: string, work: GuestWork): Promise<void> {
  const { progress } = context;
  const id = await progress.once(`start ${name}`, () =>
    progress.poll(`lock of ${name}`, LOCK_SECONDS, () => start(context, name, work), LEAST_PAUSE_MS),
  );
  if (id === null) return;
  await progress.once(`end ${name}`, () =>
    progress.poll(name, RUN_SECONDS, () => follow(context, name, id), LEAST_PAUSE_MS),
  );
}

/** Has each guest that must follow the rotation do so, in turn. */
export async function runOnGuests(context: GuestContext, kind: GuestWork['kind'], doing: string): Promise<void> {
  const { name: host, replacingCa: ca } = context.cluster.data;
  for (const { name } of await guestsToRotate(context.store, host, ca ?? false)) {
    await context.progress.report(`${doing} ${name}`);
    await runOnGuest(context, name, { kind, ca });
  }
}
