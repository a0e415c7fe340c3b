import { agentMonitoring, restartOf } from '../hashicorp/monitoring.ts';
import { membersWhere } from '../kit/groups.ts';
import { parseJson } from '../kit/http.ts';
import type { Complaint } from '../kit/monitoring.ts';
import { NOMAD } from './agent.ts';
import { clientId, clientList } from './health.ts';
import { DOCKER } from './docker.ts';
import { isNomadClient } from './roles.ts';

export const nomadMonitoring = agentMonitoring(NOMAD, {
  path: '/v1/nodes',
  read(cluster, listing, secrets) {
    const listed = parseJson(listing, clientList);
    if (!listed) return undefined;
    const known = new Map(listed.map((one) => [one.ID, one]));
    return membersWhere(cluster, isNomadClient).flatMap(({ name }): Complaint[] => {
      const { Status = 'not registered', Drivers } = known.get(clientId({ secrets }, { name })) ?? {};
      if (Status !== 'ready')
        return [{ node: name, reason: `Nomad says that it is ${Status}`, remedies: restartOf(NOMAD) }];
      // A restart would end the containers of a Docker that is only slow.
      const remedies = [{ verb: 'start', unit: DOCKER } as const];
      return Drivers?.docker?.Healthy ? [] : [{ node: name, reason: 'Nomad cannot use Docker', remedies }];
    });
  },
});
