import type { ClusterSpec } from '../../model/spec.ts';
import type { PortRule } from '../kit/aws-needs.ts';
import { groupsWhere } from '../kit/groups.ts';
import type { Revision } from '../kit/revisions.ts';
import { atLeast } from '../kit/versions.ts';
import { runsConsul } from './roles.ts';
import { intentionsIn } from './settings.ts';

/** Sidecars reach their own node's agent here, on loopback and over TLS. */
export const GRPC_PORT = 8503;

/** From this release the mesh is on by default, and gRPC with TLS has a setting of its own. */
export const GRPC_TLS_SINCE = '1.14.0';

export const MESH: Revision = {
  name: 'mesh',
  gives: 'the service mesh',
  appliesTo: (_group, _spec, { consul }) => consul !== undefined && !atLeast(consul, GRPC_TLS_SINCE),
  isNeededBy: (spec) => intentionsIn(spec).length > 0,
};

/** Opens the ports that Consul gives to the sidecars of services outside Nomad. Those in Nomad use its dynamic ports. */
export function sidecarPorts(spec: ClusterSpec): PortRule[] {
  const groups = groupsWhere(spec, ({ roles }) => roles.includes('consul-client'));
  if (groups.length === 0 || intentionsIn(spec).length === 0) return [];
  const [ports, sources] = [{ from: 21_000, to: 21_255 }, groupsWhere(spec, runsConsul)];
  return [{ description: 'Consul sidecars', protocol: 'tcp', ports, groups, sources }];
}
