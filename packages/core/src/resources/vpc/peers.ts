import type { SecurityGroup } from '../../aws/ec2.ts';
import type { Cluster } from '../../model/cluster.ts';
import { SOFTWARE } from '../../software/registry.ts';
import type { NetworkContext } from '../network-context.ts';
import { ownSecurityGroups, type Part } from './inventory.ts';
import { groupPart, sourcesAmong } from './rules.ts';
import { peerDescription, permissionFor, setPeerRules } from './security-groups.ts';

/** A cluster that shares a Consul or a Nomad with others. */
export interface Peer {
  readonly cluster: Cluster;
  /** It is being deleted, or was never built: it gets no further rule, and takes away those that it has itself. */
  readonly leaving: boolean;
}

interface Found extends Peer {
  readonly groups: readonly Part<SecurityGroup>[];
}

/** The rules that let the nodes of `source` reach one security group of `listener`. */
function rulesFor(listener: Found, group: Part<SecurityGroup>, source: Found) {
  const { spec, pins, name } = source.cluster;
  const ids = new Map(source.groups.filter(({ VpcId }) => VpcId === group.VpcId).map(({ part, id }) => [part, id]));
  const sourcesFor = sourcesAmong(spec, pins.networks);
  return SOFTWARE.flatMap((software) => software.joining?.portsToPeer(listener.cluster.spec, spec) ?? [])
    .filter(({ groups }) => groups.some((one) => groupPart(one) === group.part))
    .flatMap(({ description, protocol, ports, sources }) => {
      const built = sources.filter((one) => pins.networks[one]);
      return sourcesFor(group.VpcId ?? '', built)
        .filter((one) => 'cidr' in one || ids.has(one.part))
        .map((one) =>
          permissionFor({ description: peerDescription(name, description), protocol, ports, source: one }, ids),
        );
    });
}

/**
 * Brings about the rules between a cluster and its peers, on both sides, so that neither needs the other's lock. In a
 * peer's security groups it removes only rules that no cluster needs, and that are its own or of none of `existing`.
 * The rules for `released` peers stay as they are.
 */
export async function connectPeers(
  context: NetworkContext,
  own: Peer,
  peers: readonly Peer[],
  existing: ReadonlySet<string>,
  released: ReadonlySet<string> = new Set(),
): Promise<void> {
  const find = async (peer: Peer): Promise<Found> => {
    const owner = { ...context.owner, cluster: peer.cluster.name, clusterId: peer.cluster.id };
    return { ...peer, groups: await ownSecurityGroups({ ...context, owner }) };
  };
  const self = await find(own);
  const others: Found[] = [];
  for (const peer of peers) others.push(await find(peer));
  const staying = [self, ...others].filter(({ leaving }) => !leaving);

  for (const listener of own.leaving ? others : [self, ...others]) {
    // A peer that is being deleted needs its rules until it has left, but must not hold on to a group of this cluster.
    const sources = listener.leaving ? (own.leaving ? [] : [self]) : staying.filter((one) => one !== listener);
    const isOwnToRemove = (peer: string): boolean =>
      listener === self
        ? !others.some(({ cluster, leaving }) => leaving && cluster.name === peer)
        : peer === own.cluster.name || !existing.has(peer);
    for (const group of listener.groups) {
      const wanted = sources.flatMap((source) => rulesFor(listener, group, source));
      await setPeerRules(context, group, wanted, (peer) => !released.has(peer) && isOwnToRemove(peer));
    }
  }
}
