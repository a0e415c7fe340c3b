import * as z from 'zod';
import { required } from '../../errors.ts';
import { CONSUL } from '../agents/agent.ts';
import { ServerApi, succeeded } from '../agents/api.ts';
import { askAutopilot, awaitVoters } from '../agents/quorum.ts';
import { membersWhere, runsConsul } from '../agents/roles.ts';
import type { Session } from '../software.ts';

const checks = z.array(z.object({ Node: z.string() }));

export async function awaitConsul(session: Session): Promise<void> {
  const api = new ServerApi(session, CONSUL);
  const agents = membersWhere(session, runsConsul);
  await session.poll('consul: health', 300, async () => {
    const [quorum, alive] = await api.send('health', [
      askAutopilot(api),
      {
        what: 'list its members',
        path: `/v1/health/state/passing?filter=${encodeURIComponent('CheckID == "serfHealth"')}`,
        until: { status: [200], contains: { text: '"serfHealth"', times: agents.length }, seconds: 10 },
      },
    ]);
    const waiting = awaitVoters(api, required(quorum, "autopilot's answer"));
    if (waiting) return waiting;
    if (alive && !succeeded(alive)) return api.notYet(alive);
    const joined = new Set(api.read(alive, checks).map((check) => check.Node));
    const missing = agents.find((node) => !joined.has(node.name));
    return missing ? api.waitingFor(missing, 'AGENT_NOT_JOINED', `${missing.name} has not joined Consul`) : true;
  });
  await session.report(`Consul is healthy (servers: ${api.servers.length}, agents in all: ${agents.length})`);
}
