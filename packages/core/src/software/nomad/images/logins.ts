import type { Action } from '../../../model/actions.ts';
import type { EditedNode, Effect } from '../../../model/change-rules.ts';
import type { Cluster, Member } from '../../../model/cluster.ts';
import type { PlacedReference } from '../../../model/fields/secret-reference.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import type { Config } from '../../kit/extra-config.ts';
import type { ClusterSecrets } from '../../kit/secrets.ts';
import { isNomadClient } from '../roles.ts';
import { credHelpers } from './ecr.ts';

/** The file has the format of Docker's config.json. In /etc/nomad.d, Nomad would take it for its own settings. */
const LOGINS_FILE = '/etc/drover/registries.json';
/** Docker keeps the login for Docker Hub under this name. */
const DOCKER_HUB = 'https://index.docker.io/v1/';

const registriesIn = ({ nomad }: ClusterSpec) => Object.entries(nomad.registries ?? {});

export const hasRegistryLogins = (spec: ClusterSpec): boolean =>
  Boolean(spec.nomad.ecr) || registriesIn(spec).length > 0;

export const registryPasswords = (spec: ClusterSpec): PlacedReference[] =>
  registriesIn(spec).map(([host, { password }]) => ({
    path: ['nomad', 'registries', host, 'password'],
    reference: password,
  }));

export const loginsConfig = ({ spec }: Cluster, node: Member): Config =>
  hasRegistryLogins(spec) && isNomadClient(node.spec)
    ? { plugin: { docker: { config: { auth: { config: LOGINS_FILE } } } } }
    : {};

export function loginsFile(cluster: Cluster, node: Member, secrets: ClusterSecrets): Action[] {
  if (!isNomadClient(node.spec)) return [];
  if (!hasRegistryLogins(cluster.spec)) return [{ do: 'remove', path: LOGINS_FILE }];
  const auths = registriesIn(cluster.spec).map(([host, { username, password }]) => {
    const auth = Buffer.from(`${username}:${secrets.referenced(password)}`).toString('base64');
    return [host === 'docker.io' ? DOCKER_HUB : host, { auth }] as const;
  });
  const content = JSON.stringify({ auths: Object.fromEntries(auths), credHelpers: credHelpers(cluster) }, undefined, 2);
  return [{ do: 'file', path: LOGINS_FILE, content: `${content}\n`, mode: '0600' }];
}

/** Nomad reads the file at each pull, so only the first login and the removal of the last restart it. */
export function effectOfLogins({ is, files: { ready, wanted } }: EditedNode): Effect {
  if (!isNomadClient(is)) return 'cluster';
  return ready && hasRegistryLogins(ready) === hasRegistryLogins(wanted) ? 'update' : 'restart';
}
