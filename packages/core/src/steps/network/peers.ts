import { findInstances } from '../../aws/ec2-listings.ts';
import type { Pins } from '../../model/pins.ts';
import { NotYet } from '../../model/progress.ts';
import { connectPeers } from '../../resources/vpc/peers.ts';
import { softwareIn } from '../../software/registry.ts';
import { clusterData } from '../../state/cluster-data.ts';
import { allClusters, arePeers, loadPeer } from '../../state/joins.ts';
import { releasedClusters } from '../../state/released.ts';
import type { ResourceContext as Context } from './resources.ts';

const MAX_TAGGED = 20;

/** Opens, or before a deletion closes, the ports between the cluster and those that share its Consul or Nomad. */
export async function updatePeerRules(context: Context, leaving: boolean): Promise<void> {
  const { settings, cluster, spec, pins, store } = context;
  if (!softwareIn(spec).some(({ joining }) => joining) && !cluster.data.joins) return;
  const all = (await allClusters(store)).filter(({ state }) => state !== 'releasing');
  const peers = [];
  for (const record of all.filter((other) => arePeers(cluster.data, other))) {
    // What kept a guest from being created, such as the quota of rules, must not stop its peers too.
    const leaving =
      record.state === 'deleting' ||
      (record.state === 'failed' && !(record.appliedSpecHash ?? record.rolledOutSpecHash));
    peers.push({ cluster: (await loadPeer(context, record)).data, leaving });
  }
  if (peers.length === 0) return;
  const own = { cluster: clusterData(settings, cluster.data, { spec, pins, nodes: [] }), leaving };
  const managed = [own, ...peers].map((peer) => peer.cluster.name);
  const released = (await releasedClusters(store))
    .filter((other) => arePeers(cluster.data, other) && !managed.includes(other.name))
    .map(({ name }) => name);
  await connectPeers(context, own, peers, new Set(all.map(({ name }) => name)), new Set(released));
}

/** Looks up the foreign servers that the file names by a tag. */
export async function findTaggedServers({ aws, spec, progress }: Context): Promise<Pins['taggedServers']> {
  const found: Record<string, string[]> = {};
  for (const software of softwareIn(spec)) {
    const tag = software.joining?.serverTag(spec);
    if (!tag) continue;
    // EC2 may not list a new instance yet.
    found[software.name] = await progress.poll(`servers of ${software.name}`, 45, async () => {
      const instances = await findInstances(aws.ec2, [
        { Name: `tag:${tag.key}`, Values: [tag.value] },
        { Name: 'instance-state-name', Values: ['running'] },
      ]);
      const addresses = instances.flatMap(({ PrivateIpAddress }) => PrivateIpAddress ?? []);
      if (addresses.length > 0) return addresses.sort().slice(0, MAX_TAGGED);
      return new NotYet({
        code: 'JOIN_UNREACHABLE',
        message: `No running instance in this region has the tag ${tag.key}=${tag.value}, by which ${software.name}'s servers are named.`,
        hint: 'Correct the tag, or give `addresses`, and apply again.',
      });
    });
  }
  return Object.keys(found).length > 0 ? found : undefined;
}
