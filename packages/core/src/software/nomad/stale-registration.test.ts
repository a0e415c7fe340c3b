import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { clusterOf, configured, member, settingsOf } from '../kit/testing/cluster.ts';
import { nomad } from './nomad.ts';
import { dropStaleRegistration } from './stale-registration.ts';

it('a rotated client drops it with its new token, before Nomad restarts', () => {
  const cluster = clusterOf();
  const rotated = { ...cluster, members: cluster.members.map((one) => ({ ...one, rotation: 1 })) };
  const drop = dropStaleRegistration(member(rotated, 'client-1'), settingsOf(nomad, rotated, 'client-1').consul.token);
  const actions = configured(nomad, rotated, 'client-1');
  const restart = actions.findIndex((one) => one.do === 'unit' && one.name === 'nomad.service');
  expect(actions.slice(0, restart)).toContainEqual(drop);
});

it.each([
  ['_nomad-client-2lpe6v', 'old-token', 'services deregister -id=_nomad-client-2lpe6v\n'],
  ['_nomad-client-2lpe6v', 'new-token', ''],
  ['_nomad-task-2lpe6v', 'a-login', ''],
])("only a client's own service under another token goes (%s, %s)", (ID, Token, call) => {
  const data = mkdtempSync(join(tmpdir(), 'consul-'));
  onTestFinished(() => rmSync(data, { recursive: true }));
  mkdirSync(join(data, 'services'));
  writeFileSync(join(data, 'services', 'hash'), JSON.stringify({ Token, Service: { ID } }));
  const { argv, env } = dropStaleRegistration(member(clusterOf(), 'client-1'), 'new-token');
  const options = { env: { ...process.env, ...env }, encoding: 'utf8' };
  expect(execFileSync(argv[0], [...argv.slice(1, -2), data, 'echo'], options)).toBe(call);
});
