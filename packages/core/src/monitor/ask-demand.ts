import { AwsError, isTransient } from '../aws/errors.ts';
import { DroverError, required } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { ClusterRecord } from '../model/records.ts';
import { NO_DEMAND } from '../plan/autoscale.ts';
import { recordedProblems } from '../plan/health.ts';
import { askNode } from '../resources/health/ask-servers.ts';
import { nodeChannel } from '../resources/run-command/node-channel.ts';
import type { Ask, Demand, Leeway } from '../software/kit/scaling.ts';
import { scalerOf } from '../software/registry.ts';
import { ownerOf } from '../state/cluster-data.ts';
import type { Inventory } from '../state/inventory.ts';
import { loadPeer } from '../state/joins.ts';
import { deriveSecrets } from '../state/secrets/derive.ts';
import type { CheckDeps } from './check.ts';

interface Loaded {
  readonly data: Cluster;
  readonly inventory: Inventory;
}

async function opened(deps: CheckDeps, record: ClusterRecord, loaded: Loaded) {
  const root = required(await deps.secrets.get(ownerOf(deps.settings, record)), `the secrets of ${record.name}`);
  return { ...loaded, root, secrets: { ...deriveSecrets(root, undefined, record), authority: root.authority } };
}

/** Asks one server, which may be of a joined cluster, what the autoscaled groups' jobs need. */
export async function askDemand(
  deps: CheckDeps,
  record: ClusterRecord,
  loaded: Loaded,
  leeway: Leeway,
): Promise<Demand> {
  const { spec } = loaded.data;
  const { scaling, joining, name: software } = scalerOf(spec) ?? {};
  if (!scaling) return NO_DEMAND;
  const blind = (why: string): Demand => ({
    ...NO_DEMAND,
    spurning: [...leeway.spurned],
    notes: [`The demand is not known. ${why}`],
  });
  if (scaling.isForeign(spec))
    return blind('Its servers are outside this stack, so only `drover scale` changes a size.');
  const own = await opened(deps, record, loaded);
  const hosts = await Promise.all(
    (joining?.clusters(spec) ?? []).map(async ({ cluster: name }) => {
      const host = required(await deps.store.cluster(name), `the joined cluster ${name}`).data;
      return opened(deps, host, await loadPeer(deps, host));
    }),
  );
  const cluster = {
    ...own.data,
    joined: Object.fromEntries(hosts.map(({ data }) => [data.name, data])),
    secrets: { ...own.secrets, joined: Object.fromEntries(hosts.map(({ data, secrets }) => [data.name, secrets])) },
  };

  const servers = scaling.servers(cluster).filter(({ standing }) => standing === 'serving');
  const { inventory, root } = hosts.find((host) => servers.some(({ name }) => host.inventory.has(name))) ?? own;
  const unwell = recordedProblems(inventory.health?.data, inventory.nodes).map(({ node }) => node.name);
  const well = servers.filter(({ name }) => !unwell.includes(name));
  // The servers take turns, so that one which has just stopped answering costs one check only.
  const turns = well.length > 0 ? well : servers;
  const node = turns[Math.floor(deps.clock.now() / 60_000) % turns.length];
  if (!node) return blind('No server is in service.');
  const channel = nodeChannel({ ...deps, replyKey: root.replyKey });
  const ask: Ask = async (_label, actions) => {
    const results = await askNode(
      { ...deps, channel, inventory },
      { node, actions, comment: `${record.name}: demand on ${software}` },
    );
    if (typeof results !== 'string') return results;
    throw new DroverError({ code: 'SERVERS_UNREACHABLE', message: `${node.name} did not tell. ${results}`, hint: '' });
  };
  return scaling.demand(cluster, leeway, ask).catch((error: unknown) => {
    if (error instanceof DroverError || (error instanceof AwsError && !isTransient(error))) return blind(error.message);
    throw error;
  });
}
