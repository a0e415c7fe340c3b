import type { Action } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { CONSUL } from '../consul/agent.ts';
import { dataDirectory, localEnvironment } from '../hashicorp/product.ts';

/** Consul's agent keeps each service in a file, with the token that registered it. No API tells of that token. */
const SCRIPT = `for file in "$1"/services/*; do
  id=$(grep -so '"ID":"_nomad-client-[a-z0-9]*"' "$file" | cut -d '"' -f 4)
  [ -z "$id" ] || printenv CONSUL_HTTP_TOKEN | grep -qFf - "$file" || "$2" services deregister "-id=$id"
done`;

/**
 * A rotation revokes a client's Consul token before Nomad restarts, so Nomad cannot deregister its own service. Its
 * successor takes that service for registered, while Consul's servers refuse it for its token, and it would be missing
 * from the catalog for good. This removes it, and Nomad registers it again with `token`.
 */
export const dropStaleRegistration = (node: Member, token: string): Action => ({
  do: 'exec',
  argv: ['sh', '-c', SCRIPT, 'sh', dataDirectory(CONSUL, node.spec), `/usr/local/bin/${CONSUL.program}`],
  env: { ...localEnvironment(CONSUL), CONSUL_HTTP_TOKEN: token },
  seconds: 30,
  mayFail: true,
});
