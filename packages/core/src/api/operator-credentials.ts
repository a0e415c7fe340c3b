import type { Cluster } from '../model/cluster.ts';
import type { Credentials } from '../software/kit/access.ts';
import type { ClusterSecrets, IssuedSecrets } from '../software/kit/secrets.ts';
import { softwareIn } from '../software/registry.ts';

export function operatorCredentials(cluster: Cluster, secrets: ClusterSecrets, issued: IssuedSecrets): Credentials {
  const all = softwareIn(cluster.spec).map((one) => one.access.credentials(cluster, secrets, issued));
  const kubeconfigs = all.flatMap((one) => Object.entries(one.kubeconfigs ?? {}));
  return {
    env: Object.fromEntries(all.flatMap(({ env }) => Object.entries(env))),
    files: Object.fromEntries(all.flatMap(({ files }) => Object.entries(files))),
    ...(kubeconfigs.length > 0 && { kubeconfigs: Object.fromEntries(kubeconfigs) }),
  };
}
