import type { Cluster } from '../model/cluster.ts';
import type { Credentials } from '../software/kit/access.ts';
import type { ClusterSecrets } from '../software/kit/secrets.ts';
import { softwareIn } from '../software/registry.ts';
import { Refusal } from './problems.ts';

/** Gives what a scraper outside the cluster needs: the CAs, and the tokens that read metrics alone. */
export function scraperCredentials({ name, spec }: Cluster, secrets: ClusterSecrets): Credentials {
  if (!spec.metrics)
    throw new Refusal(422, 'NO_METRICS', `Cluster ${name} has no metrics.`, 'Add `metrics` to its file, and apply it.');
  const all = softwareIn(spec).flatMap(({ name, metrics }) => (metrics ? [{ name, metrics }] : []));
  return {
    env: Object.fromEntries(
      all.flatMap(({ metrics }) => (metrics.token ? [[metrics.variables.token, metrics.token(secrets)]] : [])),
    ),
    files: Object.fromEntries(
      all.map(({ name, metrics }) => [
        metrics.variables.ca,
        { name: `${name}-ca.pem`, content: metrics.ca(spec, secrets) },
      ]),
    ),
  };
}
