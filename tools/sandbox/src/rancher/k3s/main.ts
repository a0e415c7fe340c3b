// `k3s server`, as a stand-in: the real etcd and kube-apiserver, with models of k3s's controllers and of Rancher.
import { execFileSync } from 'node:child_process';
import { createServer } from 'node:https';
import { HELM_CHART } from '../charts.ts';
import { define } from '../definitions.ts';
import { listener } from '../http.ts';
import { repeat, until } from '../repeat.ts';
import { provisioningController } from '../server/clusters.ts';
import { ingress } from '../server/ingress.ts';
import { createRancher } from '../server/objects.ts';
import { rollOut } from '../server/rollout.ts';
import { createCertificate, startApiserver } from './apiserver.ts';
import { readConfig, SUPERVISOR_PORT } from './config.ts';
import { admit, isLeader, startEtcd } from './etcd.ts';
import { reconcileCharts } from './helm.ts';
import { containerLog, KUBELET_PORT, nodeController, registerNode } from './nodes.ts';

process.on('uncaughtException', (error) => {
  console.error(`fatal: ${error.message}`);
  process.exit(1);
});

const config = readConfig(process.argv.slice(2));
console.log(`Starting a stand-in for k3s ${config.version}`);
const tls = createCertificate();
await startEtcd(config);
const kube = await startApiserver(config);
await until(() => define(kube, [HELM_CHART]).then(() => true));
await registerNode(kube, config);
createServer(
  tls,
  listener((request) => admit(config, request)),
).listen(SUPERVISOR_PORT);
createServer(
  tls,
  listener((request) => containerLog(kube, request)),
).listen(KUBELET_PORT);
if (process.env['NOTIFY_SOCKET']) execFileSync('systemd-notify', ['--ready', `--pid=${process.pid}`]);

const rancher = createRancher(kube, config.token);
let leads = false;
void repeat(1000, async () => (leads = await isLeader()));
void repeat(500, ingress(rancher, tls));
const controllers = [
  nodeController(kube),
  () => reconcileCharts(kube, config),
  () => rollOut(rancher),
  provisioningController(rancher),
];
for (const controller of controllers) void repeat(600, async () => leads && (await controller()));
