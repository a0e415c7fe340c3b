import { NOT_FOUND, type Answer, type Request } from '../http.ts';
import { readSecret } from '../kube.ts';
import { deploymentsIn, releaseOf } from './chart.ts';
import type { Rancher } from './objects.ts';
import { route } from './routes.ts';

const STARTING_MS = 3000;
const STARTING = '<html><body>API Aggregation not ready</body></html>';

export interface Ingress {
  answer(request: Request): Promise<Answer>;
  /** Catches up with the apiserver. Returns Rancher's certificate and key, once they are there. */
  refresh(): Promise<{ cert?: string; key?: string }>;
}

/** Port 443 of one server, as Traefik and Rancher's pod would answer it. */
export function createIngress(rancher: Rancher): Ingress {
  let seen: { hostname?: string; generation?: number; since?: number } = {};
  return {
    async answer(request) {
      if (request.url.pathname === '/ping') return { status: 200, body: seen.since ? 'pong' : 'OK' };
      if (request.url.hostname !== seen.hostname) return NOT_FOUND;
      if (!seen.since) return { status: 503, body: 'no available server\n' };
      if (Date.now() - seen.since < STARTING_MS) return { status: 200, body: STARTING, type: 'text/html' };
      return route(rancher, request);
    },

    async refresh() {
      const deployment = await deploymentsIn(rancher.kube, 'cattle-system').get('rancher');
      const { hostname, ingress } = deployment ? releaseOf(deployment).values : {};
      const { observedGeneration: generation, availableReplicas } = deployment?.status ?? {};
      const since = generation === seen.generation ? seen.since : undefined;
      seen = { hostname, generation, since: availableReplicas ? (since ?? Date.now()) : undefined };
      const name = ingress?.tls?.secretName ?? 'tls-rancher-ingress';
      const secret = deployment && (await readSecret(rancher.kube, 'cattle-system', name));
      return { cert: secret?.['tls.crt'], key: secret?.['tls.key'] };
    },
  };
}
