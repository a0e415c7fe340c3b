import { CONSUL } from '../consul/agent.ts';
import { hasJoined } from '../hashicorp/joining/remote.ts';
import type { Handover } from '../kit/access.ts';
import { authMethodOf } from './consul-access.ts';

export const handover: Handover = {
  notes: (cluster) => [
    'Nothing revokes the Consul tokens that the tasks of a dead Nomad client leave behind.',
    ...(hasJoined(CONSUL, cluster.spec) && !cluster.spec.nomad.join
      ? [
          `Consul's auth method ${authMethodOf(cluster)} holds copies of Nomad's signing keys. Update it if you rotate those.`,
        ]
      : []),
  ],
};
