import type { Failure } from '../../../errors.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import type { Agent } from '../agent.ts';
import { remoteOf } from './remote.ts';

interface Cause {
  readonly code: string;
  readonly sign: RegExp;
  readonly says: (field: string, agent: Agent) => [message: string, hint: string];
}

/** The most specific causes come first, because an agent that is refused also logs that it has no servers. */
const CAUSES: readonly Cause[] = [
  {
    code: 'JOIN_NAME_MISMATCH',
    sign: /wrong datacenter|certificate is valid for .*, not server\./i,
    says: (field, agent) => [
      `its servers are in another ${agent.realm.field} than the file says`,
      `Correct ${field}.${agent.realm.field}, and apply again.`,
    ],
  },
  {
    code: 'JOIN_GOSSIP_KEY',
    sign: /no installed keys could decrypt|remote state is not encrypted/i,
    says: (field) => [
      'the gossip key is not one that its servers use',
      `Store their current key where ${field}.gossipKey refers to, and apply again.`,
    ],
  },
  {
    code: 'JOIN_CA_MISMATCH',
    sign: /signed by unknown authority|tls: (bad certificate|unknown certificate authority)/i,
    says: (field) => [
      "the CA is not the one that signed its servers' certificates",
      `Store their CA where ${field}.ca refers to, and apply again.`,
    ],
  },
  {
    code: 'JOIN_REFUSED',
    sign: /AutoEncrypt.*(allow_?tls|connect must be enabled)/i,
    says: (field) => [
      'its servers do not issue certificates by auto_encrypt',
      `Set auto_encrypt.allow_tls and connect.enabled on them, or give ${field}.caKey.`,
    ],
  },
  {
    code: 'JOIN_TOKEN_REFUSED',
    sign: /AutoEncrypt.*(ACL not found|permission denied)/i,
    says: (field) => [
      'its servers do not know the token, or it has too few rights to get a certificate',
      `Store a management token where ${field}.token refers to, and apply again.`,
    ],
  },
  {
    code: 'JOIN_TOKEN_REFUSED',
    sign: /error registering.*permission denied/i,
    says: (field) => [
      'its servers ask for an introduction token, and Drover could get none from their API',
      `Open their port 4646 to the cluster, store a management token where ${field}.token refers to, set nomad.version to their release, and apply again.`,
    ],
  },
  {
    code: 'JOIN_UNREACHABLE',
    sign: /(dial tcp (?!127\.)|lookup ).*(i\/o timeout|connection refused|no route to host|unreachable|no such host|misbehaving)/i,
    says: (field) => [
      'its servers cannot be reached',
      `Check the servers that ${field} names, the route to them and their firewall (docs/guides/joining.md lists the ports), and apply again.`,
    ],
  },
];

/** A firewall drops packets in silence, and an agent logs nothing until every address has timed out. */
const NO_WAY = /no path to (datacenter|region)|no known consul servers|no servers/i;

/** Explains why a guest's agent cannot join, from its answer or from what it has logged since it last started. */
export function causeIn(agent: Agent, spec: ClusterSpec, node: string, log: string, answer = ''): Failure | undefined {
  const remote = remoteOf(agent, spec);
  const recent = log.split(/^.*\bStarted .*\bagent\b.*$/m).at(-1) ?? '';
  const cause = CAUSES.find(
    ({ sign, code }) => sign.test(recent) || (code === 'JOIN_UNREACHABLE' && NO_WAY.test(answer)),
  );
  if (!remote || !cause) return undefined;
  const [reason, ofForeign] = cause.says(`${agent.program}.${remote.kind}`, agent);
  const hint = remote.cluster
    ? `Check that ${remote.cluster} is ready and that the two have a route to each other, and apply again.`
    : ofForeign;
  return { code: cause.code, node, message: `${node} cannot join the other ${agent.title}: ${reason}`, hint, log };
}
