import { createClient, type Client } from '../api/client.ts';
import { requireFlags, type ChangeFlags } from '../change-flags.ts';
import type { Context, Options } from '../context.ts';
import { follow, startOperation } from '../follow.ts';
import { summaryText } from '../views/cluster.ts';
import { keptText } from '../views/operation.ts';
import { failedOperation } from '../views/outcome.ts';
import { planText } from '../views/plan.ts';

interface Request {
  readonly work: Parameters<Client['planOf']>[1];
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly question: string;
  readonly body?: object;
  /** Runs once the user has agreed. */
  readonly prepare?: () => Promise<void>;
  /** What the user must type. Default: yes. */
  readonly answer?: string;
}

/** Shows the plan, asks, and follows the operation to its end. */
export async function planAndRun(
  context: Context,
  name: string,
  options: Options & ChangeFlags,
  request: Request,
): Promise<void> {
  const [{ terminal }, { work, query, body }] = [context, request];
  const client = await createClient(context, options, 'Operate');
  const { id: plan, changes } = await client.planOf(name, work, query, body);
  terminal.note(`${planText(changes)}\n`);
  requireFlags(changes, options);
  if (!options.yes) await terminal.confirm(request.question, request.answer);
  await request.prepare?.();

  const started = await startOperation(context, options, name, () =>
    client.start(name, work, options, { ...query, plan }, body),
  );
  const operation = await follow(context, client, options, started);
  if (operation.kept?.length) terminal.note(keptText(operation));
  if (options.json) terminal.printJson({ ...operation, changes });
  if (operation.state === 'failed') throw failedOperation(operation, options);
  if (!options.json) terminal.print(summaryText(await client.cluster(name), options));
}

export type RestoreOptions = Options &
  ChangeFlags &
  Readonly<Partial<Record<'backup' | 'volume' | 'part' | 'from' | 'key' | 'file', string>>>;

export function restore(context: Context, name: string, options: RestoreOptions): Promise<void> {
  const { backup, volume, part } = options;
  const asking =
    volume === undefined
      ? { question: `Restore ${part ?? name}? Volumes that the plan does not list stay as they are.`, answer: name }
      : { question: `Restore ${volume}?` };
  return planAndRun(context, name, options, { work: 'restore', query: { backup, volume, part }, ...asking });
}

export const recover = (context: Context, name: string, options: Options & ChangeFlags): Promise<void> =>
  planAndRun(context, name, options, { work: 'recover', question: `Recover ${name}?` });
