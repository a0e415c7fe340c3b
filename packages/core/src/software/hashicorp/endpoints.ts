import type { Cluster, Endpoint, Member } from '../../model/cluster.ts';
import type { Tunnel } from '../kit/access.ts';
import type { Product } from './product.ts';

function access(cluster: Cluster, isPublic: boolean): string {
  const blocks = cluster.spec.network.allowedInboundCidrs;
  if (blocks.length === 0) {
    return 'from the cluster\'s nodes, or through "drover tunnel"; network.allowedInboundCidrs opens it further';
  }
  return `from ${blocks.join(', ')}${isPublic ? '' : ', over a route into the VPC'}`;
}

export function apiEndpoint(product: Product, cluster: Cluster, servers: readonly Member[]): Endpoint[] {
  const [first] = servers;
  // Neither the load balancer nor a public address is of any use while no block may connect to it.
  const isOpen = cluster.spec.network.allowedInboundCidrs.length > 0;
  const balancer = isOpen ? cluster.pins.loadBalancer?.dnsName : undefined;
  const publicIp = isOpen ? first?.publicIp : undefined;
  const host = balancer ?? publicIp ?? first?.privateIp;
  if (host === undefined) return [];
  const isPublic = balancer ? cluster.spec.loadBalancer === 'public' : publicIp !== undefined;
  const url = `https://${host}:${product.httpsPort}`;
  return [{ name: product.program, url, ui: `${url}/ui/`, access: access(cluster, isPublic) }];
}

export const tunnelTo = ({ title, program, httpsPort, variables }: Product): Tunnel => ({
  title,
  role: `${program}-server`,
  port: httpsPort,
  variables,
});
