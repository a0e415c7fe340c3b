import * as z from 'zod';
import { membersWhere } from '../kit/groups.ts';
import { parseJson } from '../kit/http.ts';
import type { RancherApi } from './api.ts';
import { OWNER_LABEL } from './cluster-object.ts';
import { inSystem } from './helm.ts';
import { apply } from './k3s.ts';
import { isRancherServer } from './roles.ts';
import { runOnServer } from './server-log.ts';

const labelled = z.object({ metadata: z.object({ labels: z.record(z.string(), z.string()).default({}) }) });

/** k3s runs one pod each of Traefik and CoreDNS, so the loss of that one server would cut Rancher off for minutes. */
export async function replicateAddons(api: RancherApi): Promise<void> {
  const { session } = api;
  const replicas = membersWhere(session, isRancherServer).length;
  await session.once('replicas', async () => {
    const [answer] = await runOnServer(api, "read Traefik's settings", [inSystem('helmchartconfig/traefik')]);
    const found = parseJson(answer?.output ?? '', labelled);
    const isOwn = found?.metadata.labels[OWNER_LABEL] !== undefined;
    if (replicas === 1 && !isOwn) return;
    const namespace = 'kube-system';
    // k3s's manifest leaves this field out, and so never sets it back.
    const dns = {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'coredns', namespace },
      spec: { replicas },
    };
    const traefik = {
      apiVersion: 'helm.cattle.io/v1',
      kind: 'HelmChartConfig',
      metadata: { name: 'traefik', namespace, labels: { [OWNER_LABEL]: session.id } },
      spec: { valuesContent: JSON.stringify({ deployment: { replicas } }) },
    };
    const actions = [apply([dns], 'false'), ...(found && !isOwn ? [] : [apply([traefik])])];
    await runOnServer(api, 'scale CoreDNS and Traefik', actions);
  });
}
