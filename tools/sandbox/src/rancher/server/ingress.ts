import { createServer } from 'node:https';
import { listener, NOT_FOUND, type Answer, type Request } from '../http.ts';
import { readSecret } from '../kube.ts';
import { deploymentsIn, releaseOf } from './chart.ts';
import { withTrap } from './trap.ts';
import type { Rancher } from './objects.ts';
import { route } from './routes.ts';

const STARTING_MS = 3000;
const STARTING = '<html><body>API Aggregation not ready</body></html>';

/**
 * Serves port 443 as Traefik and Rancher's pod would, with a certificate of its own until Rancher's is there.
 * Returns the function that brings it up to date.
 */
export function ingress(rancher: Rancher, fallback: { cert: string; key: string }): () => Promise<void> {
  let seen: { hostname?: string; cert?: string; generation?: number; since?: number } = {};

  async function answer(request: Request): Promise<Answer> {
    if (request.url.pathname === '/ping') return { status: 200, body: seen.since ? 'pong' : 'OK' };
    if (request.url.hostname !== seen.hostname) return NOT_FOUND;
    if (!seen.since) return { status: 503, body: 'no available server\n' };
    if (Date.now() - seen.since < STARTING_MS) return { status: 200, body: STARTING, type: 'text/html' };
    return withTrap(request, () => route(rancher, request));
  }
  const server = createServer(fallback, listener(answer)).listen(443);

  return async () => {
    const deployment = await deploymentsIn(rancher.kube, 'cattle-system').get('rancher');
    if (!deployment) return void (seen = {});
    const { hostname, ingress: settings } = releaseOf(deployment).values;
    const secret = await readSecret(rancher.kube, 'cattle-system', settings?.tls?.secretName ?? 'tls-rancher-ingress');
    const { 'tls.crt': cert = fallback.cert, 'tls.key': key = fallback.key } = secret ?? {};
    if (cert !== seen.cert) server.setSecureContext({ cert, key });
    const { observedGeneration: generation, availableReplicas } = deployment.status ?? {};
    const since = generation === seen.generation ? seen.since : undefined;
    seen = { hostname, cert, generation, since: availableReplicas ? (since ?? Date.now()) : undefined };
  };
}
