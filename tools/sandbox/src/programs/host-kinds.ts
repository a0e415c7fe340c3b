export type HostKind = 'containers' | 'simulated' | 'vms';

/** Where a container host finds the resolver of its VPC. */
export const RESOLVER_ADDRESS = '127.0.0.81';
