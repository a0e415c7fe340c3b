import type { Cluster, Member } from '../../../model/cluster.ts';
import { hasRevision, type Revision } from '../../kit/revisions.ts';
import { isNomadClient } from '../roles.ts';
import { runsPlugin } from './check.ts';

export const UNPRIVILEGED: Revision = {
  name: 'nomad-unprivileged',
  gives: 'a Nomad that runs no privileged container outside nomad.csi.ebs.datacenters',
  appliesTo: (group, spec) => spec.nomad.csi.ebs !== undefined && isNomadClient(group) && !runsPlugin(spec)(group),
};

/** The node plugin needs privileged containers, and Nomad can allow them only for every job on a client. */
export const allowsPrivileged = (cluster: Cluster, node: Member): boolean =>
  hasRevision(cluster, UNPRIVILEGED.name)
    ? runsPlugin(cluster.spec)(node.spec)
    : cluster.spec.nomad.csi.ebs !== undefined;
