import type { Action } from '../../../model/actions.ts';
import { PROXY_ENV_PATH } from '../../../model/boot-stages.ts';
import type { Cluster, PolicyStatement } from '../../../model/cluster.ts';
import type { ClusterSpec, GroupSpec } from '../../../model/spec.ts';
import { isNomadClient } from '../roles.ts';

const HELPER = 'ecr-login';
/** The helper inherits Nomad's environment, which has no proxy. */
const PROXIED_HELPER = 'ecr-login-proxied';
const commandOf = (helper: string): string => `docker-credential-${helper}`;

export const pullsFromEcr = (spec: ClusterSpec, group: GroupSpec): boolean =>
  Boolean(spec.nomad.ecr) && isNomadClient(group);

function repositoriesOf({ spec: { nomad }, aws }: Cluster): string[] {
  if (nomad.ecr === true) return [`arn:${aws.partition}:ecr:${aws.region}:${aws.account}:repository/*`];
  return nomad.ecr ? nomad.ecr.repositories : [];
}

export function ecrRights(cluster: Cluster, group: GroupSpec): PolicyStatement[] {
  if (!pullsFromEcr(cluster.spec, group)) return [];
  const pull = ['ecr:BatchCheckLayerAvailability', 'ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'];
  return [
    { Effect: 'Allow', Action: ['ecr:GetAuthorizationToken'], Resource: ['*'] },
    { Effect: 'Allow', Action: pull, Resource: repositoriesOf(cluster) },
  ];
}

/** Names the helper for each of ECR's hosts. Nomad's `auth.helper` would ask it for public images too, and fail them. */
export function credHelpers(cluster: Cluster): Record<string, string> {
  const helper = cluster.spec.network.proxy ? PROXIED_HELPER : HELPER;
  return Object.fromEntries(
    repositoriesOf(cluster).map((arn) => {
      const [, partition, , region, account] = arn.split(':');
      return [`${account}.dkr.ecr.${region}.amazonaws.com${partition === 'aws-cn' ? '.cn' : ''}`, helper];
    }),
  );
}

export function installEcrHelper({ spec }: Cluster, group: GroupSpec): Action[] {
  if (!pullsFromEcr(spec, group)) return [];
  const names = ['amazon-ecr-credential-helper'];
  const content = `#!/bin/sh\nset -a\n. ${PROXY_ENV_PATH}\nexec ${commandOf(HELPER)} "$@"\n`;
  const proxied: Action = { do: 'file', path: `/usr/local/bin/${commandOf(PROXIED_HELPER)}`, content, mode: '0755' };
  return [
    { do: 'packages', command: commandOf(HELPER), apt: names, dnf: names },
    ...(spec.network.proxy ? [proxied] : []),
  ];
}
