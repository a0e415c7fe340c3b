import type { Cluster } from '../../model/cluster.ts';
import { trustedCas } from '../hashicorp/joining/trust.ts';
import type { Config } from '../kit/extra-config.ts';
import type { Metrics } from '../kit/metrics.ts';
import type { ClusterSecrets } from '../kit/secrets.ts';
import type { Session } from '../kit/session.ts';
import { CONSUL } from './agent.ts';
import type { WantedAcls, WantedToken } from './wanted-acls.ts';

/** Each group has a token of its own, so that it is revoked when `metrics` drops the group. `rotate` replaces all. */
function scraperToken(secrets: ClusterSecrets, group?: string): Omit<WantedToken, 'policies'> {
  const [derived, holder] = [secrets.at(secrets.rotation), [group ?? '', String(secrets.rotation ?? 0)]];
  return {
    accessor: derived.uuid('consul', 'metrics-accessor', ...holder),
    secret: derived.uuid('consul', 'metrics-token', ...holder),
    description: group ? `metrics token of ${group}` : 'metrics token',
  };
}

/** The tokens read the cluster's own agents and nothing else: no key, service or node. */
export function scraperAcls({ name, spec, secrets }: Session, prefix: string): Pick<WantedAcls, 'policies' | 'tokens'> {
  if (!spec.metrics) return { policies: {}, tokens: [] };
  const policy = `${prefix}-metrics`;
  const holders = [undefined, ...new Set(spec.metrics.groups)];
  return {
    policies: { [policy]: JSON.stringify({ agent_prefix: { [`${name}-`]: { policy: 'read' } } }) },
    tokens: holders.map((group) => ({ ...scraperToken(secrets, group), policies: [policy] })),
  };
}

/** A client's API otherwise answers on loopback alone. A series is kept for several scrapes after its last change. */
export const metricsConfig = ({ spec }: Cluster): Config =>
  spec.metrics
    ? { addresses: { https: '0.0.0.0' }, telemetry: { prometheus_retention_time: '10m', disable_hostname: true } }
    : {};

export const consulMetrics: Metrics = {
  port: CONSUL.httpsPort,
  variables: CONSUL.variables,
  ca: (spec, secrets) => trustedCas(CONSUL, spec, secrets),
  token: (secrets, group) => scraperToken(secrets, group).secret,
};
