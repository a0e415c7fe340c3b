import { VERSION } from '@drover/core';
import { randomBytes } from 'node:crypto';
import { accessSync, constants, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { createClient, type Client } from '../api/client.ts';
import { withClusterFile } from '../cluster-file.ts';
import type { Context, Options } from '../context.ts';
import { ApiError, CliError, EXIT, reasonOf } from '../errors.ts';
import { selftestCluster } from '../selftest/cluster.ts';
import { anonymous, costText, resultsText, verdictsOn } from '../selftest/report.ts';
import { runTrial, type PlannedTrial, type Result } from '../selftest/run.ts';
import { BASIC, furtherTrials } from '../selftest/trials.ts';
import { commandLine } from '../shell.ts';

export interface SelftestOptions extends Options {
  readonly full?: boolean;
  readonly like?: string;
  readonly report?: string;
}

const problemsIn = (error: unknown): string[] =>
  ((error instanceof ApiError && error.problem.problems) || []).map(
    ({ path, message, hint }) => `${path.join('.')} ${message}. ${hint}`,
  );

/** What refuses the first trial would refuse them all, so only a later one is passed over. */
async function planAll(client: Client, trials: readonly PlannedTrial[]): Promise<PlannedTrial[]> {
  const planned: PlannedTrial[] = [];
  for (const trial of trials) {
    try {
      planned.push({ ...trial, plan: await client.plan(trial.spec) });
    } catch (error) {
      const problems = problemsIn(error);
      if (planned.length > 0) planned.push({ ...trial, refusal: problems.join(' ') || reasonOf(error) });
      else if (problems.length === 0) throw error;
      else
        throw new CliError(
          EXIT.badInput,
          problems.join('\n'),
          'With --like FILE it takes the network and tags of that file.',
        );
    }
  }
  return planned;
}

export async function selftest(context: Context, options: SelftestOptions): Promise<void> {
  const { terminal, env } = context;
  const name = `${env.DROVER_PREFIX ?? ''}selftest-${randomBytes(3).toString('hex')}`;
  const path = options.report ?? `drover-${name}.json`;
  try {
    accessSync(dirname(resolve(path)), constants.W_OK);
  } catch (error) {
    throw new CliError(EXIT.badInput, `${path} cannot be written: ${reasonOf(error)}`, 'Name another with --report.');
  }
  const model = options.like ? await withClusterFile(context, options.like, ({ spec }) => spec) : undefined;
  const wanted = [BASIC, ...(options.full ? furtherTrials() : [])].map((trial, index) => ({
    ...trial,
    spec: selftestCluster(index === 0 ? name : `${name}-${index}`, trial, model),
  }));

  const client = await createClient(context, options);
  const trials = await planAll(client, wanted);
  terminal.note(costText(trials));
  if (!options.yes) await terminal.confirm(`Build ${name}${options.full ? ' and the others' : ''}?`);

  const checks: Result[] = [];
  const leftovers: string[] = [];
  for (const trial of trials) {
    const remove = commandLine(options, 'delete', trial.spec.name, '--yes', '--delete-volumes');
    const leftover = `What is left of ${trial.spec.name} costs money. To delete it: ${remove}`;
    terminal.onInterrupt('Interrupted.', [...leftovers, leftover].join('\n'));
    if (options.full) terminal.note(`\nTrial ${trial.name}: ${trial.assumption}`);
    const results = await runTrial(context, client, options, trial);
    if (results.some(({ check, ok }) => check === 'delete' && !ok)) leftovers.push(leftover);
    checks.push(...results);
  }
  const ok = checks.every((check) => check.ok);
  const assumptions = options.full ? verdictsOn(trials, checks) : undefined;
  const versions = { cli: VERSION, node: process.versions.node, platform: `${process.platform} ${process.arch}` };
  const report = anonymous({ ok, cluster: name, region: client.aws.region, versions, assumptions, checks });

  if (options.json) terminal.printJson(JSON.parse(report));
  else terminal.print(`\n${resultsText(checks, assumptions)}`);
  const left = leftovers.join('\n') || undefined;
  try {
    writeFileSync(path, `${report}\n`);
  } catch (error) {
    throw new CliError(EXIT.failed, `${path} could not be written: ${reasonOf(error)}`, left);
  }
  terminal.note(`The report is in ${path}. It holds no secrets, but read it before you share it.`);
  if (!ok) throw new CliError(EXIT.failed, 'The self-test failed.', left);
}
