import * as z from 'zod';
import { ServerApi } from '../hashicorp/api.ts';
import { snapshots } from '../hashicorp/snapshots.ts';
import type { Session } from '../kit/session.ts';
import type { Snapshots } from '../kit/snapshots.ts';
import { consulAdminTokens } from './admin-tokens.ts';
import { CONSUL } from './agent.ts';
import { deregister, servicesOn } from './catalog.ts';
import { awaitConsulAcls } from './health.ts';

const checks = z.array(z.object({ Node: z.string() }));

/**
 * The restored catalog lists services that are long gone as passing, and an agent's own token may not remove them. So
 * all that agents had registered is removed, and each registers what it really has. External nodes, which have no
 * `serfHealth` check, stay. So do the servers' own entries, which the leader would take a minute to put back.
 */
async function clearCatalog(session: Session): Promise<void> {
  const api = new ServerApi(session, CONSUL);
  const servers = api.servers.map(({ name }) => name);
  const [agents] = await api.sendWithRetry('catalog', [
    { what: 'list its agents', path: `/v1/health/state/any?filter=${encodeURIComponent('CheckID == "serfHealth"')}` },
  ]);
  const others = api.read(agents, checks).filter(({ Node }) => !servers.includes(Node));
  const ofServers = (await servicesOn(api, servers)).filter(({ ServiceID }) => ServiceID !== 'consul');
  await deregister(api, [...ofServers, ...others]);
}

const raftSnapshots = snapshots(consulAdminTokens, awaitConsulAcls);

export const consulSnapshots: Snapshots = {
  ...raftSnapshots,
  reconcile: (session) => raftSnapshots.reconcile(session).then(() => clearCatalog(session)),
};
