import * as z from 'zod';
import { someOf } from '../../../text.ts';
import { ServerApi } from '../../hashicorp/api.ts';
import { hasServed } from '../../hashicorp/servers.ts';
import { snapshots } from '../../hashicorp/snapshots.ts';
import { membersWhere } from '../../kit/groups.ts';
import type { Session } from '../../kit/session.ts';
import type { Snapshots } from '../../kit/snapshots.ts';
import { nomadAdminTokens } from '../admin-tokens.ts';
import { NOMAD } from '../agent.ts';
import { bootstrapAcls } from '../bootstrap.ts';
import { purgeClients } from '../drain.ts';
import { clientId } from '../health.ts';
import { rewindLedger } from '../ledger.ts';
import { isNomadClient } from '../roles.ts';
import { liveAllocations, restartAgents } from './allocations.ts';
import { runningJobs } from './jobs.ts';
import { unmountStrays } from './mounts.ts';
import { noteRestore } from './pending.ts';
import { advanceRaftIndex } from './raft-index.ts';
import { deregisterOutdatedVolumes } from './volumes.ts';

const nodeStubs = z.array(z.object({ ID: z.string(), Name: z.string(), Address: z.string() }));

/** Finds the cluster's own clients of the backup that are gone, or have another instance under the same id. */
async function formerClients(api: ServerApi): Promise<{ name: string; removed: boolean }[]> {
  const { session } = api;
  const clients = new Map(membersWhere(session, isNomadClient).map((node) => [node.name, node]));
  const [listed] = await api.sendWithRetry('restored clients', [{ what: 'list its clients', path: '/v1/nodes' }]);
  return api.read(listed, nodeStubs).flatMap(({ ID, Name: name, Address }) => {
    const node = clients.get(name);
    const isSame = node && hasServed(node) && node.privateIp === Address;
    return isSame || ID !== clientId(session, { name }) ? [] : [{ name, removed: !node }];
  });
}

/** Runs while the clients are still away, so that none is handed what its predecessor ran. */
async function reconcile(session: Session): Promise<void> {
  const api = new ServerApi(session, NOMAD);
  const former = await session.once('former clients', () => formerClients(api));
  await session.once('compare allocations', async () => {
    const allocations = await liveAllocations(api);
    const removed = new Set(former.filter(({ removed }) => removed).map(({ name }) => name));
    const owed = allocations.filter(({ JobType, NodeName }) => JobType !== 'system' || !removed.has(NodeName));
    const newest = allocations.reduce((most, { CreateIndex }) => Math.max(most, CreateIndex), 0);
    const gone = new Set(former.map(({ name }) => name));
    const kept = new Set(allocations.filter(({ NodeName }) => !gone.has(NodeName)).map(({ ID }) => ID));
    const strays = await unmountStrays(session, membersWhere(session, isNomadClient), kept);
    await noteRestore(session, { newest, jobs: runningJobs(owed), strays });
  });
  if (former.length > 0) {
    await session.report(
      `These clients were replaced or removed after the backup: ${someOf(former.map((n) => n.name))}`,
    );
  }
  await session.once('purge', () => purgeClients(api, former));
  await session.once('volumes', () => deregisterOutdatedVolumes(api));
  // A server that is also a client has an identity that the empty servers signed, and asks for another only as it starts.
  const both = api.servers.filter(({ spec }) => isNomadClient(spec));
  await restartAgents(session, both);
}

const raftSnapshots = snapshots(nomadAdminTokens, bootstrapAcls);

export const nomadSnapshots: Snapshots = {
  ...raftSnapshots,
  restore: (session, stored) =>
    raftSnapshots.restore(session, {
      ...stored,
      async deliver(node) {
        const path = await stored.deliver(node);
        await advanceRaftIndex(session, node, path);
        return path;
      },
    }),
  rewindRecord: rewindLedger,
  reconcile: (session) => raftSnapshots.reconcile(session).then(() => reconcile(session)),
};
