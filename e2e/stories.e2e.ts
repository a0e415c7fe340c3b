import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from './testing/run.ts';

// The rig takes over its process's clock, so each story gets one of its own.
test.each([
  ['rancher', 'a Rancher is scaled, rolled, upgraded, repaired, renewed, diagnosed and restored'],
  ['joined', 'joined and federated clusters live through the changes and the upkeep of both sides'],
  ['mishaps', 'upkeep goes on around a slow key, a server that is down, and an operation that broke off'],
  ['restored', 'a restore and a repair end only when the jobs really run, whatever has become of the clients'],
  ['copied', 'CSI volumes and Rancher come back from a copy, under another id'],
  ['recovery', 'a lost quorum is recovered from the servers and state volumes that are left'],
  ['roles', 'the tokens of roles outlive neither their time, their role, a rotation nor a restore'],
  ['quirks', "the EBS driver's reserved tags and spent names, and a revoked root token, stop nothing"],
  ['rolls', 'a roll surges when its jobs need that, and leaves no surge node behind'],
  ['autoscale', 'groups follow their jobs, back off when EC2 refuses, and keep their size through all else'],
  ['in-place', 'files, types and updates reach live nodes in rounds, and a failure stops at the first'],
  ['fields', 'an edit to each field of the schema takes effect or is refused'],
])('%s: %s', async (story) => {
  const { status, stdout, stderr } = await run([process.execPath, join(import.meta.dirname, 'stories/main.ts'), story]);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toContain('All parts have passed.');
});
