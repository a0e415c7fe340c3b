import { InvalidSpecError } from '@drover/core';
import { parseSpec } from '@drover/core/cluster-file';
import type { ClusterSpec } from '@drover/core/model';
import { createClient, type Client } from '../api/client.ts';
import { withClusterFile } from '../cluster-file.ts';
import type { Context, Options } from '../context.ts';
import { ApiError, CliError, EXIT } from '../errors.ts';
import { table } from '../views/table.ts';

interface Finding {
  readonly check: string;
  readonly ok: boolean;
  readonly detail: string;
}

function reasonOf(error: unknown): string {
  const problems =
    error instanceof ApiError ? error.problem.problems : error instanceof InvalidSpecError ? error.problems : [];
  if (problems?.length)
    return problems.map(({ path, message, hint }) => `${path.join('.')} ${message}. ${hint}`).join(' ');
  if (error instanceof CliError) return `${error.message} ${error.hint ?? ''}`.trim();
  throw error;
}

async function look(check: string, work: () => Promise<string>): Promise<Finding> {
  try {
    return { check, ok: true, detail: await work() };
  } catch (error) {
    return { check, ok: false, detail: reasonOf(error) };
  }
}

async function clusters(client: Client): Promise<string> {
  const all = await client.clusters();
  const ailing = all.filter(({ state }) => state === 'failed' || state === 'degraded');
  if (ailing.length === 0) return `${all.length} in all, none failed or degraded`;
  throw new CliError(
    EXIT.failed,
    `${ailing.map(({ name, state }) => `${name} is ${state}`).join(', ')}.`,
    'See "drover status".',
  );
}

/** A plan changes nothing, and makes the stack look up all that a file with no settings relies on. */
async function defaults(client: Client, like: ClusterSpec | undefined, prefix = ''): Promise<string> {
  const plan = (keys: readonly string[]): Promise<unknown> => {
    const tags = { ...like?.tags, ...Object.fromEntries(keys.map((key) => [key, 'doctor'])) };
    const network = like?.network ?? {};
    return client.plan(parseSpec({ name: `${prefix}drover-doctor`, tags, network, groups: { probe: {} } }));
  };
  await plan([]).catch((error: unknown) => {
    const problems = (error instanceof ApiError && error.problem.problems) || [];
    const required = problems.flatMap(
      ({ message }) => /^lacks (.+), which this stack requires$/.exec(message)?.[1] ?? [],
    );
    if (required.length === 0) throw error;
    return plan(required);
  });
  return `${like ? "the file's network" : 'the default VPC'} and the default image and instance type can be used`;
}

export async function doctor(context: Context, options: Options & { readonly like?: string }): Promise<void> {
  const like = options.like ? await withClusterFile(context, options.like, ({ spec }) => spec) : undefined;
  const connecting = createClient(context, options);
  const findings = [await look('credentials and stack', async () => (await connecting).endpoint.href)];
  if (findings[0]?.ok) {
    const client = await connecting;
    findings.push(
      await look('clusters', () => clusters(client)),
      await look('account', () => defaults(client, like, context.env.DROVER_PREFIX)),
    );
  }
  const rows = findings.map(({ check, ok, detail }) => [check, ok ? 'ok' : 'FAILED', detail]);
  if (options.json) context.terminal.printJson({ findings });
  else context.terminal.print(table(['CHECK', 'RESULT', 'DETAIL'], rows));
  if (findings.some(({ ok }) => !ok)) throw new CliError(EXIT.failed, '');
}
