import * as z from 'zod';
import { digest } from '../../digest.ts';
import type { ServerApi } from '../hashicorp/api.ts';
import { membersWhere } from '../kit/groups.ts';
import type { Request } from '../kit/http.ts';
import type { Load } from '../kit/rounds.ts';
import { allocationSchema, clientSchema, copyOf, crowdedAmong, jobOf, jobSchema, type Allocation } from './fit.ts';
import { clientId } from './health.ts';
import { showRequest } from './jobs/requests.ts';
import { LIVE_STATUS } from './names.ts';
import { isNomadClient } from './roles.ts';

const LIVE = encodeURIComponent(`ClientStatus matches "${LIVE_STATUS}" and DesiredStatus matches "run"`);

export const LIST_ALLOCATIONS: Request = {
  what: 'list its allocations',
  path: `/v1/allocations?namespace=*&task_states=false&resources=true&filter=${LIVE}`,
};
export const LIST_CLIENTS: Request = { what: 'list its clients', path: '/v1/nodes?resources=true' };

export const showJob = ({ Namespace, JobID }: Pick<Allocation, 'Namespace' | 'JobID'>): Request =>
  showRequest({ namespace: Namespace, id: JobID });

/** Takes one round trip, and a second to tell whether the services of clients that run any would fit elsewhere. */
export async function loadOfClients(api: ServerApi): Promise<Load> {
  const { session } = api;
  const members = new Map(membersWhere(session, isNomadClient).map((node) => [clientId(session, node), node]));
  const nameOf = (id: string): string => members.get(id)?.name ?? id;
  const [listed] = await api.sendWithRetry('load', [LIST_ALLOCATIONS]);
  const allocations = api.read(listed, z.array(allocationSchema));
  const serving = allocations.filter((one) => one.ClientStatus === 'running' && !one.JobType.endsWith('batch'));

  return {
    copies: [...Map.groupBy(serving, copyOf).values()].map((all) => new Set(all.map(({ NodeID }) => nameOf(NodeID)))),
    holdersOf: (port) =>
      allocations
        .filter(
          (one) =>
            one.JobType === 'service' && one.AllocatedResources?.Shared?.Ports?.some(({ Value }) => Value === port),
        )
        .map(({ NodeID }) => nameOf(NodeID)),
    async crowded(names) {
      const leaving = [...members.keys()].filter((id) => names.includes(nameOf(id)));
      const moving = allocations.filter(({ NodeID, JobType }) => JobType === 'service' && leaving.includes(NodeID));
      if (moving.length === 0) return [];
      const requests = [...new Map(moving.map((one) => [jobOf(one), showJob(one)])).values()];
      const [nodes, ...shown] = await api.sendWithRetry(`room ${digest(requests)}`, [LIST_CLIENTS, ...requests]);
      const clients = api.read(nodes, z.array(clientSchema)).map((client) => {
        const { group, zone } = members.get(client.ID) ?? {};
        return { ...client, group, zone };
      });
      const jobs = shown.filter(({ status }) => status !== 404).map((answer) => api.read(answer, jobSchema));
      return crowdedAmong(leaving, clients, allocations, jobs).map(nameOf);
    },
  };
}
