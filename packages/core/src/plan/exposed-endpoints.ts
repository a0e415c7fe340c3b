import type { Cluster, Endpoint } from '../model/cluster.ts';
import type { Exposure } from '../model/exposures.ts';
import { exposedBalancersOf, recordOf } from './listeners.ts';

/** The balancer passes on any TCP, so what a port speaks is known only from its check or its number. */
function protocolOf({ certificate, port, healthPath, healthPort, healthProtocol = 'http' }: Exposure): string {
  if (certificate || port === 443) return 'https';
  if (healthPath && healthPort === undefined) return healthProtocol;
  return port === 80 ? 'http' : 'tcp';
}

function endpointOf(exposure: Exposure, dnsName: string): Endpoint {
  const { name, port, hostname, hostedZone, scheme, cidrs } = exposure;
  const host = hostedZone && hostname && !hostname.startsWith('*') ? hostname : dnsName;
  const route = cidrs && scheme === 'internal' ? ', over a route into the VPC' : '';
  const { href } = new URL(`${protocolOf(exposure)}://${host}:${port}`);
  return { name, url: href.replace(/\/$/, ''), access: `from ${cidrs?.join(', ') ?? 'the VPC'}${route}` };
}

export const exposedEndpoints = ({ spec, pins }: Cluster): Endpoint[] =>
  exposedBalancersOf(spec).flatMap((balancer) => {
    const record = recordOf(pins, balancer);
    return balancer.listeners.flatMap(({ exposure, port }) =>
      exposure && record?.targetGroups?.[port] ? endpointOf(exposure, record.dnsName) : [],
    );
  });
