import { expect, vi } from 'vitest';
import { ok } from './clusters.ts';
import type { Sandbox } from './sandbox.ts';

/** Once a second: writes a key, calls the service `hello`, and notes what both autopilots report. */
const SCRIPT = `
call() { curl -sS -m 3 --cacert "$CONSUL_CACERT" "$@" 2>/dev/null; }
consul() { call -H "X-Consul-Token: $CONSUL_HTTP_TOKEN" "$CONSUL_HTTP_ADDR$1" "\${@:2}"; }
# Like any client, it remembers an address that worked: a restarting agent's services are briefly out of the catalog.
served() {
  for at in $(consul '/v1/health/service/hello?passing&stale' |
    grep -oP '"lan_ipv4":\\{"Address":"\\K[0-9.]+","Port":[0-9]+' | sed 's/","Port"//') $last; do
    curl -fsS -m 3 "http://$at/" >/dev/null 2>&1 && { last=$at; echo 'request ok'; return; }
  done
  return 1
}
for ((n = 1; ; n++)); do
  [[ $(consul "/v1/kv/written/$n" -X PUT -d "$n") == true ]] && echo "write $n"
  served || served || echo "request failed $(date +%T)"
  echo "consul $(consul /v1/operator/autopilot/health | tr -d '\\n')"
  for server in $(grep -oP '\\S+-server-\\d+' /etc/hosts); do
    report=$(call --connect-timeout 0.5 -H "X-Nomad-Token: $NOMAD_TOKEN" "https://$server:4646/v1/operator/autopilot/health") && break
  done
  echo "nomad $(tr -d '\\n' <<<"$report")"
  sleep 1
done >>/var/tmp/witness.log`;

type Run = (script: string, input?: string) => ReturnType<Sandbox['exec']>;

/** The failure tolerance that autopilot reported, at best, for each set of voters that then lost one. */
function tolerancesBeforeLosses(lines: string[]) {
  const reports = lines.filter((line) => line.includes('"Servers":[')).map((line) => JSON.parse(line));
  const tolerances: number[] = [];
  let [before, best]: [string[], number] = [[], 0];
  for (const { Servers, FailureTolerance } of reports) {
    const voters = Servers.filter(({ Voter }) => Voter).map(({ Address }) => Address);
    if (voters.length === 0) continue;
    const lost = before.filter((voter) => !voters.includes(voter));
    // Of two that go at once, the second goes with one less to spare.
    tolerances.push(...lost.map((_, index) => best - index));
    best = lost.length > 0 || voters.length !== before.length ? FailureTolerance : Math.max(best, FailureTolerance);
    before = voters;
  }
  return tolerances;
}

/** Starts the witness on a Consul client. `during` checks what it saw while some work went on. */
export async function startWitness(run: Run) {
  await ok(run('{ export -p | grep -E " (CONSUL|NOMAD)_"; cat; } >/root/witness.sh', SCRIPT));
  await ok(run('touch /var/tmp/witness.log; systemd-run --quiet --unit=witness bash /root/witness.sh'));
  const log = async () => (await ok(run('cat /var/tmp/witness.log'))).split('\n').slice(0, -1);
  const settled = async () => {
    const from = (await log()).length;
    const sampled = async () => {
      const lines = (await log()).slice(from);
      expect(lines.filter((line) => line === 'request ok').length, lines.slice(-4).join('\n')).toBeGreaterThan(2);
    };
    await vi.waitFor(sampled, { timeout: 30_000, interval: 1000 });
  };
  await settled();

  return async function during(serversLost: number, work: () => Promise<unknown>) {
    const from = (await log()).length;
    await settled();
    await work();
    await settled();
    const all = await log();
    const of = (kind: string, lines = all.slice(from)) =>
      lines.filter((line) => line.startsWith(`${kind} `)).map((line) => line.slice(kind.length + 1));

    expect(of('request').filter((outcome) => outcome !== 'ok')).toEqual([]);
    expect(of('write').length).toBeGreaterThan(4);
    const stored = (await ok(run('consul kv get -recurse written/'))).split('\n');
    expect(of('write', all).filter((n) => !stored.includes(`written/${n}:${n}`))).toEqual([]);
    for (const program of ['consul', 'nomad']) {
      const tolerances = tolerancesBeforeLosses(of(program));
      expect(tolerances, `${program}'s lost voters`).toHaveLength(serversLost);
      expect(
        tolerances.filter((tolerance) => tolerance < 1),
        `${program}'s tolerance`,
      ).toEqual([]);
    }
  };
}
