import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { trustedCas } from '../hashicorp/joining/trust.ts';
import type { Config } from '../kit/extra-config.ts';
import { SCRAPER_DIRECTORY, scrapes, type Metrics } from '../kit/metrics.ts';
import { NOMAD } from './agent.ts';
import { isNomadClient } from './roles.ts';

const runsScrapers = ({ spec }: Cluster, node: Member): boolean =>
  isNomadClient(node.spec) && scrapes(spec, node.group);

/** The host volume also places a Prometheus job on the nodes that may scrape. */
export function metricsConfig(cluster: Cluster, node: Member): Config {
  if (!cluster.spec.metrics) return {};
  const host_volume = { 'drover-metrics': { path: SCRAPER_DIRECTORY, read_only: true } };
  return {
    telemetry: {
      prometheus_metrics: true,
      publish_allocation_metrics: true,
      publish_node_metrics: true,
      disable_hostname: true,
    },
    ...(runsScrapers(cluster, node) && { client: { host_volume } }),
  };
}

/** Nomad does not start without the directory of a host volume. */
export const scraperVolume = (cluster: Cluster, node: Member): Action[] =>
  runsScrapers(cluster, node) ? [{ do: 'directory', path: SCRAPER_DIRECTORY, mode: '0755' }] : [];

export const nomadMetrics: Metrics = {
  port: NOMAD.httpsPort,
  variables: NOMAD.variables,
  ca: (spec, secrets) => trustedCas(NOMAD, spec, secrets),
};
