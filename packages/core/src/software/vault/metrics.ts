import { isMap } from '../../model/fields/scalars.ts';
import { mergeConfig, type Config } from '../kit/extra-config.ts';
import type { Metrics } from '../kit/metrics.ts';
import { VAULT } from './settings.ts';

export const vaultMetrics: Metrics = {
  port: 8202,
  variables: VAULT.variables,
  ca: (_spec, secrets) => secrets.caCertificate,
};

/**
 * A standby gives its own metrics only to a request without a token. Every node reaches the API's port, so such requests
 * get a listener of their own, with the same TLS settings.
 */
export function withMetrics(config: Config): Config {
  const { listener } = config;
  const tcp = mergeConfig(isMap(listener) && isMap(listener['tcp']) ? listener['tcp'] : {}, {
    address: `0.0.0.0:${vaultMetrics.port}`,
    telemetry: { unauthenticated_metrics_access: true },
  });
  return { ...mergeConfig({ telemetry: { disable_hostname: true } }, config), listener: [listener, { tcp }] };
}
