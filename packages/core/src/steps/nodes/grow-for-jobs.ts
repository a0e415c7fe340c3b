import { DroverError } from '../../errors.ts';
import { leewayOf } from '../../plan/autoscale.ts';
import { describeResize, recordsFor, resizeOf } from '../../plan/resizes.ts';
import type { Ask } from '../../software/kit/scaling.ts';
import { scalerOf } from '../../software/registry.ts';
import { linkTo, type NodeContext } from './context.ts';
import { sessionFor } from './session.ts';

/**
 * Records the nodes that the file's own jobs wait for, so that further rounds add them. No scaling can, as this operation
 * has the lock. Throws `error` again unless it is that of such jobs, and some group can grow for them.
 */
export async function growForJobs(context: NodeContext, error: unknown): Promise<void> {
  const { spec, inventory, progress, cluster, clock } = context;
  const software = scalerOf(spec);
  const scaling = software?.scaling;
  if (!software || !scaling || !(error instanceof DroverError) || error.failure.code !== 'JOB_NOT_PLACED') throw error;
  const link = await linkTo(context);
  const session = sessionFor(link, software);
  const servers = scaling.servers(session).filter(({ name }) => !link.absent.some((one) => one.name === name));
  const [node] = servers;
  if (!node) throw error;
  const host = Object.values(session.joined ?? {}).find(({ members }) => members.includes(node));
  const ask: Ask = async (label, actions) =>
    (await (host ? session.within(host.name) : session).run(label, [{ node, actions }]))[0] ?? [];

  const { resizes, notes } = await progress.once('growth', async () => {
    const record = { ...cluster.data, scalingFailures: undefined };
    const outlook = { cluster: record, spec, nodes: inventory.nodes, now: clock.now() };
    const demand = await scaling.demand(session, { ...leewayOf(outlook, () => false), removable: [] }, ask);
    return { resizes: demand.growth.map((one) => resizeOf(outlook, one)), notes: demand.notes };
  });
  if (resizes.length === 0) throw new DroverError({ ...error.failure, hint: [...notes, error.failure.hint].join(' ') });
  for (const resize of resizes) await progress.report(describeResize(resize));
  const added = resizes.flatMap((resize) => recordsFor(spec, resize));
  await inventory.save({ nodes: added.filter(({ name }) => !inventory.has(name)) });
}
