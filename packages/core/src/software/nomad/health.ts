import * as z from 'zod';
import { DroverError } from '../../errors.ts';
import type { Member } from '../../model/cluster.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { askAutopilot, awaitVoters } from '../hashicorp/quorum.ts';
import { membersWhere } from '../kit/groups.ts';
import { parseJson, succeeded } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';
import { introduceAgain } from './introduction.ts';
import { isNomadClient } from './roles.ts';

const driver = z.object({ Healthy: z.boolean(), HealthDescription: z.string() });
export const clientList = z.array(
  z.object({ ID: z.string(), Status: z.string(), Drivers: z.object({ docker: driver.nullish() }).nullish() }),
);

export const clientId = (session: Pick<Session, 'secrets'>, node: Pick<Member, 'name'>): string =>
  session.secrets.uuid('nomad', 'client/client-id', node.name);

/** Servers forget a client that is down when their garbage is collected. If they do not answer, that is the fault to mend. */
export async function readmitClients(session: Session, nodes: readonly Member[]): Promise<void> {
  const clients = nodes.filter(({ spec }) => isNomadClient(spec));
  if (clients.length === 0) return;
  const api = new ServerApi(session, NOMAD);
  try {
    await session.poll('nomad: readmit', 120, async () => {
      const [listed] = await api.send('known clients', [{ what: 'list its clients', path: '/v1/nodes' }]);
      const known = parseJson(listed?.output ?? '', clientList)?.map(({ ID }) => ID);
      const unknown = clients.filter((client) => known && !known.includes(clientId(session, client)));
      if (unknown.length === 0 || (await introduceAgain(api, unknown))) return true;
      return api.waitingFor(unknown[0], 'AGENT_NOT_JOINED', `Nomad does not know ${unknown[0]?.name}`);
    });
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    await session.report(`Going on without introducing clients: ${error.message}`);
  }
}

export async function awaitNomad(session: Session): Promise<void> {
  const api = new ServerApi(session, NOMAD);
  const clients = membersWhere(session, isNomadClient);
  const ready = { text: '"Status":"ready"', times: clients.length };
  await session.poll('nomad: health', 300, async () => {
    const [listed, quorum] = await api.send('health', [
      {
        what: 'list its clients',
        path: '/v1/nodes',
        until: { status: [200], ...(clients.length > 0 && { contains: ready }), seconds: 15 },
      },
      ...askAutopilot(api),
    ]);
    const waiting = quorum && awaitVoters(api, quorum);
    if (waiting) return waiting;
    if (listed && !succeeded(listed)) return api.notYet(listed);
    const known = new Map(api.read(listed, clientList).map((node) => [node.ID, node]));
    const unknown = clients.filter((client) => !known.has(clientId(session, client)));
    if (unknown.length > 0) await introduceAgain(api, unknown);
    for (const client of clients) {
      const node = known.get(clientId(session, client));
      if (node?.Status !== 'ready') {
        const message = `${client.name} is not a ready Nomad client: it is ${node?.Status ?? 'not registered'}`;
        return api.waitingFor(client, 'AGENT_NOT_JOINED', message);
      }
      const docker = node.Drivers?.docker;
      if (!docker?.Healthy) {
        const message = `Nomad cannot use Docker on ${client.name}: ${docker?.HealthDescription ?? 'it was not found'}`;
        return api.waitingFor(client, 'DOCKER_UNHEALTHY', message, ['docker.service', 'nomad.service']);
      }
    }
    return true;
  });
  await session.report(`Nomad is healthy (servers: ${api.servers.length}, clients: ${clients.length})`);
}
