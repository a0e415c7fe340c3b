// `k3s server`, as a stand-in: the real etcd and kube-apiserver, with models of k3s's controllers and of Rancher.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { dirname } from 'node:path';
import { HELM_CHART, HELM_CHART_CONFIG } from '../charts.ts';
import { controllers } from '../controllers.ts';
import { define } from '../definitions.ts';
import { listener } from '../http.ts';
import { answers } from '../probe.ts';
import { repeat, until } from '../repeat.ts';
import { createIngress } from '../server/ingress.ts';
import { createRancher } from '../server/objects.ts';
import { withTrap } from '../server/trap.ts';
import { createCertificate, startApiserver } from './apiserver.ts';
import { CONFIG_FILE, DATA, parseConfig, PASSWORD_FILE, SUPERVISOR_PORT } from './config.ts';
import { admit, isLeader, removeMember, startEtcd } from './etcd.ts';
import { containerLog, KUBELET_PORT, registerNode } from './nodes.ts';
import { RESET_FLAG } from './snapshots.ts';

// The stand-in copies these awkward habits of Rancher's on purpose, since Drover must cope with them.
// - The ingress answers /ping before Rancher exists. Other paths give 404, then 503, then 200 with HTML for 3 s.
// - Every call for a token makes a new one, which lasts 90 days at most. A session cannot delete itself.
//   `generateKubeconfig` trades a scoped token for one with no scope.
// - The registration token is first 404, then empty, and then changes every minute.
// - The installer retries for ever on a bad token. Nothing starts until each of the three roles has a node.
// - Conditions stay true for 2.5 s after a change, and `status.ready` never turns false again.
// - A cluster is not ready while one node cannot reach another's ports.
// - With an external cloud provider, nodes need their private DNS names, and the manifest needs the controller's chart.
// - A failed Helm revision blocks every later one. An unknown `service.type` makes such a revision.
// - A reset refuses another token, a `server` setting, a running k3s and a second reset.
// - A downstream restore needs exactly one etcd node, with a snapshot of the same cluster in its server/db/snapshots.
// - A Machine goes once its agent has answered, or has been silent for 40 s.

process.on('uncaughtException', (error) => {
  console.error(`fatal: ${error.message}`);
  process.exit(1);
});

const config = parseConfig(readFileSync(CONFIG_FILE, 'utf8'), process.argv.slice(2));
mkdirSync(DATA, { recursive: true, mode: 0o700 });
console.log(`Starting a stand-in for k3s ${config.version}`);
rmSync(RESET_FLAG, { force: true });
const tls = createCertificate();
await startEtcd(config);
const kube = await startApiserver(config);
await until(() => define(kube, [HELM_CHART, HELM_CHART_CONFIG]).then(() => true));
if (!existsSync(PASSWORD_FILE)) {
  mkdirSync(dirname(PASSWORD_FILE), { recursive: true });
  writeFileSync(PASSWORD_FILE, randomUUID(), { mode: 0o600 });
}
await registerNode(kube, config, readFileSync(PASSWORD_FILE, 'utf8'));
createServer(
  tls,
  listener((request) => admit(config, request)),
).listen(SUPERVISOR_PORT);
createServer(
  tls,
  listener((request) => containerLog(kube, request)),
).listen(KUBELET_PORT);
if (process.env['NOTIFY_SOCKET']) execFileSync('systemd-notify', ['--ready', `--pid=${process.pid}`]);

const installer = new URL('install.sh', import.meta.url);
const rancher = createRancher(kube, { key: config.token, installer, log: console.log });
const ingress = createIngress(rancher);
const front = createServer(
  tls,
  listener((request) => withTrap(request, () => ingress.answer(request))),
).listen(443);
let served = tls.cert;
void repeat(500, async () => {
  const { cert = tls.cert, key = tls.key } = await ingress.refresh();
  if (cert !== served) front.setSecureContext({ cert, key });
  served = cert;
});

let leads = false;
void repeat(1000, async () => (leads = await isLeader()));
for (const round of controllers(rancher, config, { answers, removeMember }))
  void repeat(600, async () => leads && (await round()));
