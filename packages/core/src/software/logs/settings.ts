import type * as z from 'zod';
import type { Problem } from '../../errors.ts';
import { boolean, explained, integer, section } from '../../model/fields/scalars.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import { CONSUL } from '../consul/agent.ts';
import { runsConsul, usesConsul } from '../consul/roles.ts';
import type { Product } from '../hashicorp/product.ts';
import { NOMAD } from '../nomad/agent.ts';
import { runsNomad } from '../nomad/roles.ts';
import { isVaultServer, VAULT } from '../vault/settings.ts';

const RETENTIONS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
];

export const logsSection = section({
  keepDays: integer()
    .refine(
      (days) => RETENTIONS.includes(days),
      explained('is not a retention that CloudWatch has', `Use one of ${RETENTIONS.join(', ')}.`),
    )
    .default(90)
    .describe('Days after which CloudWatch deletes an event.'),
  retain: boolean.default(true).describe('Keeps the log groups when the cluster is deleted, or `logs` is removed.'),
})
  .optional()
  .describe("Ships the agents' journals and Vault's audit log to CloudWatch. `{}` turns it on with its defaults.");

declare module '../../model/spec.ts' {
  interface SoftwareSections {
    logs?: z.output<typeof logsSection>;
  }
}

export const agentsOn = (group: GroupSpec, spec: ClusterSpec): Product[] => [
  ...(usesConsul(spec) && runsConsul(group) ? [CONSUL] : []),
  ...(runsNomad(group) ? [NOMAD] : []),
  ...(isVaultServer(group) ? [VAULT] : []),
];

export const shipsLogs = (group: GroupSpec, spec: ClusterSpec): boolean =>
  spec.logs !== undefined && agentsOn(group, spec).length > 0;

export function checkLogs(spec: ClusterSpec): Problem[] {
  if (!spec.logs || Object.values(spec.groups).some((group) => shipsLogs(group, spec))) return [];
  const hint = 'Remove it. Other machines can install the CloudWatch agent through `cloudInit` and `iam`.';
  return [{ path: ['logs'], message: 'needs a group that runs Consul, Nomad or Vault', hint }];
}
