import * as z from 'zod';
import { access } from './access-roles.ts';
import { metrics } from './metrics.ts';
import { network } from './network.ts';
import { boolean, integer, label, oneOf, section } from './scalars.ts';
import { tags } from './tags.ts';
import { backups, certificates } from './upkeep.ts';
import { weeklyWindow } from './window.ts';

/** The top of a cluster file, but for the parts that depend on the software. */
export const clusterFields = {
  version: z
    .preprocess((value) => integer().safeParse(value).data ?? value, z.literal(1))
    .default(1)
    .describe('The version of this file format.'),
  name: label(40).describe("The cluster's name. Nodes are named `<cluster>-<group>-<n>`, from 1."),
  tags: tags.default({}).describe("Tags for the cluster's resources."),
  deletionProtection: boolean
    .default(false)
    .describe('Refuses `delete`, and any apply that empties or drops a group or deletes a volume.'),
  backups: backups.prefault({}).describe("Backups of the servers' state, and of volumes with `backup: true`."),
  maintenance: weeklyWindow
    .optional()
    .describe(
      'A weekly window in UTC for [patching](../guides/patching.md), such as sun:03:00-sun:05:00. Default: none.',
    ),
  certificates: certificates.prefault({}).describe("The nodes' TLS certificates."),
  access: access.optional().describe('Roles whose tokens expire, and single sign-on.'),
  hostnames: section({
    maxLength: integer(5, 63).default(63).describe('The longest node name allowed. Active Directory needs 15.'),
  })
    .prefault({})
    .describe('Rules for node names, which are also their host names.'),
  network: network.prefault({}).describe('Where the nodes run, and how they reach the outside.'),
  metrics: metrics.optional().describe("Turns on the agents' Prometheus endpoints, and says who may scrape them."),
  loadBalancer: oneOf(['internal', 'public'])
    .optional()
    .describe("Puts a network load balancer before the roles' APIs. Default: none."),
};
