import { copyFile, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from './cache.ts';
import { hasMicromamba, installFromCondaForge } from './conda.ts';
import type { Log } from './execute.ts';
import { forHosts } from './for-hosts.ts';

const KUBERNETES = '1.34.3';
const ETCD = '3.4.16';

/** Returns a folder with the real kube-apiserver, kubectl and etcd, installing them on first use. */
export function ensureKubernetes(log: Log): Promise<string> {
  return cached(forHosts(`kubernetes-${KUBERNETES}-etcd-${ETCD}`), async (folder, run) => {
    if (!hasMicromamba()) {
      throw new Error(
        'The stand-in for Rancher needs kube-apiserver and etcd from conda-forge. Install micromamba and try again.',
      );
    }
    log(`Installing kube-apiserver ${KUBERNETES} and etcd ${ETCD} from conda-forge (first run only)`);
    const scratch = join(folder, 'scratch');
    await mkdir(folder);
    const packages = [`kubernetes-server=${KUBERNETES}`, `kubernetes-client=${KUBERNETES}`, `etcd=${ETCD}`];
    await installFromCondaForge(run, scratch, ['--no-deps', ...packages]);
    for (const name of ['kube-apiserver', 'kubectl', 'etcd'])
      await copyFile(join(scratch, 'bin', name), join(folder, name));
    await rm(scratch, { recursive: true, force: true });
  });
}
