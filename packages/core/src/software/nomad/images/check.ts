import type { Problem } from '../../../errors.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import { checkExtraConfig, managed } from '../../kit/extra-config.ts';
import { groupsWhere } from '../../kit/groups.ts';
import { isNomadClient } from '../roles.ts';
import { hasRegistryLogins } from './logins.ts';

const MANAGED = managed('Remove it, and put its logins under nomad.registries.', ['plugin.docker.config.auth']);

function hostFault(host: string): Omit<Problem, 'path'> | undefined {
  if (/\.dkr\.ecr\./.test(host))
    return { message: 'is ECR, whose passwords last 12 hours', hint: 'Set nomad.ecr instead.' };
  if (/^(index|registry-1)\.docker\.io$/.test(host)) return { message: 'is Docker Hub', hint: 'Write docker.io.' };
  return /[.:]|^localhost$/.test(host)
    ? undefined
    : { message: 'would be read as a user on Docker Hub', hint: 'Give the whole host name, or docker.io.' };
}

export function checkImages(spec: ClusterSpec): Problem[] {
  if (!hasRegistryLogins(spec)) return [];
  const { ecr, registries = {}, config } = spec.nomad;
  if (groupsWhere(spec, isNomadClient).length === 0) {
    const hint = 'Give a group the role nomad-client, or remove the field.';
    return [{ path: ['nomad', ecr ? 'ecr' : 'registries'], message: 'applies only to Nomad clients', hint }];
  }
  return [
    ...checkExtraConfig('nomad', config, MANAGED),
    ...Object.keys(registries).flatMap((host) => {
      const fault = hostFault(host);
      return fault ? [{ path: ['nomad', 'registries', host], ...fault }] : [];
    }),
  ];
}
