import type { Config } from './k3s/config.ts';
import { reconcileCharts } from './k3s/helm.ts';
import { nodeController, type Peers } from './k3s/nodes.ts';
import { provisioningController } from './server/clusters.ts';
import type { Rancher } from './server/objects.ts';
import { rollOut } from './server/rollout.ts';

/** One round of each controller. Only the server that leads runs them. */
export const controllers = (rancher: Rancher, config: Config, peers: Peers): (() => Promise<unknown>)[] => [
  nodeController(rancher.kube, peers),
  () => reconcileCharts(rancher.kube, config),
  () => rollOut(rancher),
  provisioningController(rancher),
];
