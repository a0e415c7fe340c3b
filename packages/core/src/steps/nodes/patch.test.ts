import { expect, test } from 'vitest';
import { windowAround } from '../../model/fields/window.ts';
import { deployWith } from '../../testing/deploy.ts';
import { consulCluster, database } from '../../testing/files.ts';
import { failure } from '../../testing/node-actions.ts';

const PATCH = 'POST /v1/clusters/shop/patch';
const callsIn = (log: string[]) =>
  log.flatMap((line) => /^shop-(\S+) .*patch (upgrade|reboot)/.exec(line)?.slice(1).join(' ') ?? []);

async function withUpdates(file: object) {
  const drover = await deployWith(file);
  const patched = new Set();
  drover.nodes.on(/patch survey/, (_action, { name }) => ({ output: patched.has(name) ? '' : 'due\n' }));
  drover.nodes.on(/patch upgrade/, (_action, { name }) => ({
    output: patched.add(name) && name.endsWith('1') ? 'id\n' : '',
  }));
  drover.nodes.on(/patch reboot_from id/, { output: 'up\n' });
  return drover;
}

test('a patch that fails stops at its node, and the next carries on', async () => {
  const { attempt, succeed, nodes, status } = await withUpdates(database({}, { count: 2 }));
  const mend = nodes.on(/patch upgrade/, failure('COMMAND_FAILED'));
  expect((await attempt(PATCH)).failure).toMatchObject({ code: 'PATCH_FAILED', node: 'shop-db-1' });
  expect((await status()).state).toBe('failed');
  mend();
  await succeed(PATCH);
  expect(callsIn(nodes.log)).toEqual(['db-1 upgrade', 'db-1 upgrade', 'db-1 reboot', 'db-2 upgrade']);
  expect((await status()).state).toBe('ready');
});

test('a node that does not come back fails the patch', async () => {
  const { attempt, nodes } = await withUpdates(database());
  nodes.on(/patch reboot_from/, { output: '' });
  expect((await attempt(PATCH)).failure.message).toContain('has not come back from its reboot');
});

test('a lone server needs consent', async () => {
  const { request } = await deployWith(consulCluster({ count: 1 }));
  expect((await request(PATCH)).body.code).toBe('CONSENT_NEEDED');
});

test('no round begins after the window, and the next week begins with the nodes that were left', async () => {
  const maintenance = 'sun:23:30-mon:00:30';
  const { check, clock, runUntil, finish, nodes } = await withUpdates(database({}, { count: 2 }, { maintenance }));
  nodes.on(/patch survey/, { output: 'due' });
  async function patchInWindow() {
    while (!windowAround(maintenance, clock.now())) clock.advance(600_000);
    await check();
    await runUntil('Check health');
    clock.advance(3_600_000);
    expect(await finish()).toMatchObject({ kind: 'patch', state: 'succeeded' });
  }
  await patchInWindow();
  await patchInWindow();
  expect(callsIn(nodes.log)).toEqual(['db-1 upgrade', 'db-1 reboot', 'db-2 upgrade']);
});

test('a window is in UTC, and may span the end of the week', () => {
  const at = (time: string) => windowAround('sun:23:30-mon:00:30', Date.parse(time))?.end;
  const times = ['2026-01-04T23:29Z', '2026-01-04T23:30Z', '2026-01-05T00:29Z', '2026-01-05T00:30Z'];
  const end = Date.parse(times[3]);
  expect(times.map(at)).toEqual([undefined, end, end, undefined]);
});
