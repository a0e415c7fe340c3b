import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureHostTools } from '@drover/sandbox/programs/host-tools';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ended, leftovers, ok, viewOf } from './testing/clusters.ts';
import { ROOT, run } from './testing/run.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

/** Nobody is there to answer. `deploy` needs AWS, and `tunnel` real hosts. */
const DROVER = `tools/drover() {
  case $1 in
    deploy | tunnel) ;;
    apply | delete | selftest) '${ROOT}/tools/drover' "$@" --yes ;;
    *) '${ROOT}/tools/drover' "$@" ;;
  esac
}`;

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'simulated' })));
afterAll(() => sandbox?.stop());

const shell = (script: string) =>
  ok(
    run(['bash', '-eo', 'pipefail', '-c', `${DROVER}\n${script}`], {
      cwd: sandbox.directory,
      env: { ...sandbox.env, LC_ALL: 'C.UTF-8' },
    }),
  );
const sample = (page: string, word: string) =>
  [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^```\w+\n([^]*?)^```/gm)].find(([, text]) =>
    text!.includes(word),
  )![1]!;

test("the README's commands pass the self-test, which leaves nothing, and build and delete a cluster", async () => {
  expect(await shell(sample('README.md', 'drover selftest'))).toMatch(
    /create +ok[^]*delete +ok[^]*shop is ready[^]*shop is deleted/,
  );
  const { ok: passed, cluster, checks } = JSON.parse(await shell('cat drover-selftest-*.json'));
  expect([passed, checks.length, await leftovers(sandbox, cluster)]).toEqual([true, 5, []]);
});

test("curl creates the README's cluster as the API's page says, with a timeline, and Ansible reads its inventory", async () => {
  await shell(`cp '${sandbox.file('cluster.yaml', sample('README.md', 'groups:'))}' .`);
  const operation = await ended(sandbox, JSON.parse(await shell(sample('docs/reference/api.md', 'aws-sigv4'))));
  const { state, phases } = JSON.parse(await shell(`tools/drover operations shop ${operation.id} --json`));
  expect(state).toBe('succeeded');
  expect(phases.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['Build network', 'Bootstrap', 'Record success']),
  );

  await ensureHostTools(['ansible-inventory'], console.log);
  const read =
    'tools/drover inventory shop >hosts.json; ANSIBLE_HOME=$PWD/ansible ansible-inventory -i hosts.json --list >read.json 2>&1 </dev/null; cat read.json';
  const inventory = JSON.parse(await shell(read));
  const clients = (await viewOf(sandbox, 'shop')).nodes.filter(({ group }) => group === 'client');
  expect(inventory.role_nomad_client.hosts).toEqual(clients.map(({ name }) => name));
  expect(inventory._meta.hostvars['shop-client-1'].ansible_host).toBe(clients[0].privateIp);
});
