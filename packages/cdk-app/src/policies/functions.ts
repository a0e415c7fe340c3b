import type { FunctionName } from '@drover/lambdas/functions';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { removeBackups, snapshotVolumes } from './backups.ts';
import { announceStatements } from './announce.ts';
import { shareClusterKeys } from './cluster-keys.ts';
import { importCopies, writeCopies } from './copies.ts';
import { credentialsStatements } from './credentials.ts';
import { moveTargets } from './exposure.ts';
import { machinesStatements } from './machines.ts';
import { networkStatements } from './network.ts';
import { manageNodeRoles } from './node-roles.ts';
import { nodesStatements } from './nodes.ts';
import { pinsStatements } from './pins.ts';
import { readStatements } from './read.ts';
import { recordsStatements } from './records.ts';
import { resourceStatements } from './resources.ts';
import type { PolicyScope } from './scope.ts';
import { putObjects, readBucket, writeTable } from './state.ts';
import { watchStatements } from './watch.ts';
import { writeStatements } from './write.ts';

/** What each Lambda may do, apart from writing its own log. */
export const FUNCTION_POLICIES: Record<FunctionName, (scope: PolicyScope) => PolicyStatement[]> = {
  read: readStatements,
  write: (scope) => [...writeStatements(scope), ...importCopies(scope)],
  credentials: credentialsStatements,
  pins: pinsStatements,
  network: (scope) => [...networkStatements(scope), ...shareClusterKeys(scope)],
  machines: machinesStatements,
  nodes: (scope) => [...nodesStatements(scope), ...writeCopies(scope)],
  records: recordsStatements,
  announce: announceStatements,
  watch: watchStatements,
};

/** Further rights, in a managed policy, for a role that would outgrow IAM's 10,240 characters of inline policy. */
export const OVERFLOW_POLICIES: Partial<typeof FUNCTION_POLICIES> = {
  machines: (scope) => [...snapshotVolumes(scope), ...removeBackups(scope), ...moveTargets(scope, 'DeregisterTargets')],
  network: (scope) => [
    writeTable(scope),
    ...readBucket(scope),
    ...putObjects(scope, 'clusters'),
    ...resourceStatements(scope),
    ...manageNodeRoles(scope),
  ],
};
