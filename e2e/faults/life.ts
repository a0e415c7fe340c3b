import assert from 'node:assert/strict';
import { startHost } from './host.ts';
import { createJudge, NAME } from './invariants.ts';
import type { Kind } from './kinds.ts';
import { oneIn } from './rig/chance.ts';
import { deployDrover, type Drover } from './rig/drover.ts';
import type { Interceptor } from './rig/lambdas.ts';
import { sleep } from './rig/time.ts';
import { operationsOf, type Reply } from './stages.ts';

export interface Stage {
  /** The name of one of the operations in stages.ts. */
  readonly name: string;
  readonly drover: Drover;
  /** Sends the stage's request, or one that competes with it. */
  send(name?: string): Promise<Reply>;
}

/** What goes wrong during one operation. */
export interface Trouble {
  readonly intercept?: Interceptor;
  /** The codes with which the operation may fail. Without any, it must succeed. */
  readonly mayFail?: readonly string[];
  end?(): void | Promise<void>;
}

export const isDeletion = (stage: string): boolean => stage === 'delete' || stage === 'purge';

/** Follows an operation as the CLI does: a cut-off one has ended while its last step may still be running. */
async function outcomeOf({ request, executions }: Drover, { status, body }: Reply) {
  if (status !== 202) return { code: body.code, message: `${body.title} ${JSON.stringify(body.problems ?? '')}` };
  const isRunning = ([name, execution]) => name.startsWith(body.id) && execution.status === 'RUNNING';
  while (executions.entries().some(isRunning)) await sleep(1000);
  const shown = await request('GET /v1/clusters/{name}/operations/{id}', { path: { name: NAME, id: body.id } });
  assert.ok(shown.body.state !== 'running', 'An operation outlived its execution');
  return shown.body.failure;
}

/**
 * Takes one cluster through these stages, each in the trouble that `troubleIn` makes. After a failure the user either
 * tries again or goes to the last stage, which deletes or releases, and that must work.
 */
export async function live(kind: Kind, stages: readonly string[], troubleIn: (stage: Stage) => Trouble) {
  let trouble: Trouble = {};
  const drover = await deployDrover((call, proceed) => trouble.intercept?.(call, proceed) ?? proceed());
  kind.furnish?.(drover);
  const judge = createJudge(drover);
  const host = kind.host && (await startHost(drover, kind.host, (reply) => outcomeOf(drover, reply)));
  const { operations, file } = operationsOf(drover, kind, judge);
  const last = stages.at(-1)!;

  async function mustWork(name: string) {
    if (name === last) await operations[name].prepare?.();
    const failure = await outcomeOf(drover, await operations[name].send());
    const moot = name === last && failure?.code === 'CLUSTER_NOT_FOUND';
    assert.ok(!failure || moot, `Afterwards, ${name} failed: ${JSON.stringify(failure)} ${drover.errors[0] ?? ''}`);
  }

  async function runStage(name: string) {
    const { prepare, send, retry = name, verify } = operations[name];
    await prepare?.();
    trouble = troubleIn({ name, drover, send: (other = name) => operations[other].send() });
    const { mayFail = [], end } = trouble;
    const failure = await outcomeOf(drover, await send());
    trouble = {};
    await end?.();
    judge.always();
    assert.ok(!failure || mayFail.includes(failure.code), `It failed: ${JSON.stringify(failure)}`);
    const deleting = name === last || (failure && oneIn(3));
    if (failure) await mustWork(deleting ? last : retry);
    // What a dead step had sent, or was still doing, has happened by now.
    await Promise.all([...drover.executions.values()].map(({ ended }) => ended));
    await sleep(30_000);
    if (deleting) await host?.remove();
    if (deleting && last === 'release') await operations.release.verify!();
    else await (deleting ? judge.gone() : judge.ready(file()));
    if (!deleting) await kind.judge?.(drover);
    if (!deleting) await verify?.();
    return deleting;
  }

  for (const name of stages) {
    const deleted = await runStage(name).catch((error) => {
      throw new Error(`In ${name}: ${error instanceof assert.AssertionError ? error.message : error.stack}`);
    });
    if (deleted) return;
  }
}
