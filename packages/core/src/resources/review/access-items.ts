import { createHash } from 'node:crypto';
import { digest } from '../../digest.ts';
import type { Cluster } from '../../model/cluster.ts';
import { millisecondsIn } from '../../model/fields/upkeep.ts';
import { clustersJoinedBy, SOFTWARE } from '../../software/registry.ts';
import type { Item } from './item.ts';

/** As `ssh-keygen -l` prints it. */
function fingerprintOf(publicKey: string): string {
  const bytes = Buffer.from(publicKey.split(' ')[1] ?? '', 'base64');
  return `SHA256:${createHash('sha256').update(bytes).digest('base64').replace(/=+$/, '')}`;
}

/** Lists the roles whose tokens last longer than the other file lets them. */
const longerLived = ({ spec }: Cluster, other: Cluster | undefined): Item[] =>
  Object.entries(spec.access?.roles ?? {}).flatMap(([name, { maxLifetime }]) => {
    const theirs = other?.spec.access?.roles[name]?.maxLifetime ?? maxLifetime;
    if (millisecondsIn(maxLifetime) <= millisecondsIn(theirs)) return [];
    return [{ kind: 'access role', name, detail: `tokens that last ${maxLifetime}`, widens: true }];
  });

/** Who may log in or get a token, what workloads may reach, and which rights the nodes take from elsewhere. */
export function accessItems(cluster: Cluster, other: Cluster | undefined): Item[] {
  const { spec } = cluster;
  const granting = (kind: string, name: string, detail: string | undefined): Item[] =>
    detail ? [{ kind, name, detail, widens: true }] : [];
  const { roles = {}, oidc } = spec.access ?? {};
  return [
    ...Object.entries(spec.groups).flatMap(([group, { keyName, sshPublicKey, instanceProfile }]) => [
      ...granting('SSH key', `groups/${group}`, keyName && `the key pair ${keyName}`),
      ...granting('SSH key', `groups/${group}`, sshPublicKey && fingerprintOf(sshPublicKey)),
      ...granting('instance profile', `groups/${group}`, instanceProfile),
    ]),
    // Drover does not judge ACL rules, so any edit to them counts as widening.
    ...Object.entries(roles).flatMap(([role, { maxLifetime, ...policies }]) =>
      Object.entries(policies).flatMap(([software, rules]) =>
        granting('access role', role, rules && `${software} policy ${digest(rules).slice(0, 8)}`),
      ),
    ),
    ...longerLived(cluster, other),
    ...(oidc?.redirectUris ?? []).flatMap((uri) => granting('sign-in', 'redirectUris', `may return to ${uri}`)),
    ...granting('sign-in', 'provider', oidc && `the claim ${oidc.groupsClaim} for the client ${oidc.clientId}`),
    ...granting('sign-in', 'provider', oidc?.ca && `the CA ${digest(oidc.ca).slice(0, 8)}`),
    ...Object.entries(oidc?.groups ?? {}).flatMap(([group, given]) =>
      given.flatMap((role) => granting('sign-in', role, `for the group ${group} of ${oidc?.issuer}`)),
    ),
    ...SOFTWARE.flatMap(({ access }) => access.permissions?.(spec) ?? []).map(({ allows, ...item }) => ({
      ...item,
      widens: allows,
      restricts: !allows,
    })),
    ...clustersJoinedBy(spec).flatMap(({ cluster }) =>
      granting('joined cluster', cluster, 'opens its ports to this one'),
    ),
  ];
}
