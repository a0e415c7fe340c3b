import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyThroughApi, ok, planOf, viewOf } from './testing/clusters.ts';
import { busyboxGroup, busyboxJob, nomadOperator } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'containers' })));
afterAll(() => sandbox?.stop());

/** Its fixed port lets a client run one copy only. */
const web = busyboxJob('web', 'echo up >/local/index.html; exec httpd -f -p 20080 -h /local', {
  group: 'count = 2\nnetwork {\nport "http" { static = 20080 }\n}\nmigrate { min_healthy_time = "1s" }',
});
const group = (name: string, count: number) =>
  busyboxGroup(name, 'exec sleep 3600', { group: `count = ${count}\nmigrate { min_healthy_time = "1s" }` });
/** A user's own job, which fits anywhere. Its group `alone` must never run twice. */
const mixed = `job "mixed" {\n${group('front', 3)}\n${group('back', 2)}\n${group('alone', 1)}\n}`;
/** Beside a surge node one client has no copy, which must not fail the load balancer's gate. */
const BALANCED = { port: 80, targetPort: 20080, healthPath: '/', healthTimeout: 60, drainTimeout: 1 };
const file = (instanceType: string) => ({
  name: 'surge',
  backups: { every: 'never' },
  nomad: { jobs: [{ content: web }] },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server'] },
    client: { count: 2, roles: ['nomad-client'], instanceType, expose: { web: BALANCED } },
  },
});

/** Twice a second: how many copies of `web` Nomad has placed, and on how many clients they answer. */
const WITNESS = `
api() { curl -fsS --cacert "$NOMAD_CACERT" -H "X-Nomad-Token: $NOMAD_TOKEN" "$NOMAD_ADDR/v1/$1"; }
while sleep 0.5; do
  all=$(api job/web/allocations) && nodes=$(api nodes) || continue
  up=0
  for address in $(grep -oP '"Address":"\\K[0-9.]+' <<<"$nodes"); do
    curl -fsS -m 2 "http://$address:20080/" >/dev/null 2>&1 && up=$((up + 1))
  done
  echo "$(grep -o '"DesiredStatus":"run"' <<<"$all" | wc -l) $up"
  summary=$(api job/mixed/summary) && grep -oP '"\\w+":\\{[^{}]*"Running":\\d+' <<<"$summary" |
    sed -E 's/"(\\w+)".*"Running":([0-9]+).*/\\1 \\2/' >>/var/tmp/running.log
done >>/var/tmp/copies.log`;

test('behind a surge, a job never has fewer copies that answer', { timeout: 900_000 }, async () => {
  await applyThroughApi(sandbox, file('m5.large'));
  const nomad = await nomadOperator(sandbox, 'surge');
  await ok(nomad.run('nomad job run -', mixed));
  await ok(nomad.run('{ export -p | grep " NOMAD_"; cat; } >/root/witness.sh', WITNESS));
  await ok(nomad.run('systemd-run --quiet --unit=witness bash /root/witness.sh'));
  const { events } = await applyThroughApi(sandbox, file('c5.xlarge'));

  expect(events.flatMap(({ message }) => /^(Adding|Replacing|Removing) [\w-]+/.exec(message)?.[0] ?? [])).toEqual([
    'Adding surge-client-3',
    'Replacing surge-client-1',
    'Replacing surge-client-2',
    'Removing surge-client-3',
  ]);
  expect((await viewOf(sandbox, 'surge')).nodes).toHaveLength(3);
  expect(await planOf(sandbox, file('c5.xlarge'))).toEqual([]);

  const last = () => ok(nomad.run('tail -1 /var/tmp/copies.log'));
  await expect.poll(last, { timeout: 30_000 }).toBe('2 2\n');
  const seen = (await ok(nomad.run('sort -u /var/tmp/copies.log'))).trim().split('\n');
  expect(seen).toContain('3 3');
  expect(seen.filter((sample) => !/^[23] [23]$/.test(sample))).toEqual([]);

  const samples = (await ok(nomad.run('sort -u /var/tmp/running.log')))
    .trim()
    .split('\n')
    .map((line) => line.split(' '));
  const running = (name: string) => samples.filter(([group]) => group === name).map(([, count]) => Number(count));
  expect([Math.min(...running('front')), Math.min(...running('back')), Math.max(...running('alone'))]).toEqual([
    3, 2, 1,
  ]);
  const counts = async (job: string) => (await nomad.get(`/v1/job/${job}`)).TaskGroups.map(({ Count }) => Count);
  expect([await counts('web'), await counts('mixed')]).toEqual([[2], [3, 2, 1]]);
});
