import type { Cluster } from '../../../model/cluster.ts';
import { guestName } from '../../hashicorp/joining/remote.ts';
import { countWhere } from '../../kit/groups.ts';
import type { WantedJob } from '../jobs/submit.ts';
import { runsPlugin } from './check.ts';
import { AWS_CONFIG_FILE, awsConfigTemplate } from './controller-access.ts';
import { pluginJobName, type EbsSettings, type PluginMode } from './settings.ts';
import { withoutReserved } from './tags.ts';

const SECOND = 1e9;

/** A task gets none of its node's environment, so the proxy is named again. */
function environment({ aws, spec }: Cluster): Record<string, string> {
  const { proxy, noProxy } = spec.network;
  const direct = ['localhost', '127.0.0.1', '169.254.169.254', ...noProxy].join(',');
  return { AWS_REGION: aws.region, ...(proxy !== undefined && { HTTPS_PROXY: proxy, NO_PROXY: direct }) };
}

function task(cluster: Cluster, ebs: EbsSettings, mode: PluginMode, tag: string): object {
  const tags = Object.entries({ ...cluster.company?.tags, ...cluster.ownerTags }).map(
    ([key, value]) => `${key}=${value}`,
  );
  return {
    Name: 'plugin',
    Driver: 'docker',
    Config: {
      image: `${ebs.image}:${tag}`,
      args: [
        mode,
        `--endpoint=unix://${ebs.mountDir}/csi.sock`,
        ...(mode === 'controller' ? [`--extra-tags=${withoutReserved(tags).join(',')}`] : []),
      ],
      // On a bridge network the driver would be one hop too far from the metadata service.
      network_mode: 'host',
      ...(mode === 'node' && { privileged: true }),
    },
    Env: { ...environment(cluster), ...(mode === 'controller' && { AWS_CONFIG_FILE }) },
    ...(mode === 'controller' && { Templates: [awsConfigTemplate(cluster)] }),
    CSIPluginConfig: { ID: ebs.pluginId, Type: mode, MountDir: ebs.mountDir, HealthTimeout: 120 * SECOND },
    Resources: { CPU: ebs[mode].cpu, MemoryMB: ebs[mode].memory },
  };
}

export function pluginJobs(cluster: Cluster, ebs: EbsSettings, tag: string): WantedJob[] {
  const shapes = {
    controller: {
      Count: Math.min(2, countWhere(cluster.spec, runsPlugin(cluster.spec))),
      Constraints: [{ Operand: 'distinct_hosts', RTarget: 'true' }],
    },
    // Mounts outlive the plugin, so all clients can take a new one at once. It is restarted for as long as it fails.
    node: {
      Count: 1,
      // This is as many clients as a cluster can have. With 0, Nomad 1.11 updates one client and never the others.
      Update: { MaxParallel: 2000 },
      RestartPolicy: { Mode: 'delay', Attempts: 5, Interval: 120 * SECOND },
    },
  };
  // Other clusters' clients in the same Nomad have neither the rights nor privileged containers.
  const ownClients = {
    LTarget: '${meta.drover_guest}',
    ...(cluster.spec.nomad.join ? { Operand: '=', RTarget: guestName(cluster) } : { Operand: 'is_not_set' }),
  };
  return (['controller', 'node'] as const).map((mode) => {
    const id = pluginJobName(ebs, mode);
    const job = {
      ID: id,
      Name: id,
      Type: mode === 'node' ? 'system' : 'service',
      Priority: 90,
      Datacenters: ebs.datacenters ?? ['*'],
      NodePool: 'all',
      Constraints: [ownClients],
      TaskGroups: [{ Name: mode, ...shapes[mode], Tasks: [task(cluster, ebs, mode, tag)] }],
    };
    const { detach, policyOverride } = ebs;
    return { namespace: 'default', id, role: mode, job, source: `nomad.csi.ebs.${mode}`, detach, policyOverride };
  });
}
