import type { Aws } from '../../aws/services.ts';
import type { PhaseOf } from '../../model/phases.ts';
import { nodeChannel } from '../../resources/run-command/node-channel.ts';
import type { Runtime } from '../../runtime.ts';
import { s3BackupFiles } from '../../state/backups/files.ts';
import { openStore } from '../../state/open-store.ts';
import { referencedSecrets } from '../../state/secrets/referenced.ts';
import { parameterSecrets } from '../../state/secrets/secret-store.ts';
import { s3Transfers } from '../../state/transfers.ts';
import { beside } from '../../workflow/beside.ts';
import { runSteps, type RunStep, type Step, type WorkerDeps } from '../../workflow/worker.ts';
import { bootstrap } from '../bootstrap.ts';
import { checkHealth } from '../check-health.ts';
import { chooseNodes } from '../choose-nodes.ts';
import type { CopyDeps } from '../copies/context.ts';
import { copyBackup } from '../copy-backup.ts';
import { drainNodes } from '../drain-nodes.ts';
import { dropOldCa } from '../drop-old-ca.ts';
import { enrollNodes } from '../enroll-nodes.ts';
import { examineNodes } from '../examine-nodes.ts';
import { forgetNodes } from '../forget-nodes.ts';
import { nameInstances } from '../machines/naming.ts';
import { manageTokens } from '../manage-tokens.ts';
import { fixNodes } from '../fix-nodes.ts';
import { mountVolume } from '../mount-volume.ts';
import type { NodeDeps } from '../nodes/context.ts';
import { certifyClients } from '../nodes/start.ts';
import { recheckNodes } from '../recheck-nodes.ts';
import { reissueCertificates } from '../reissue-certificates.ts';
import { renewCertificates } from '../renew-certificates.ts';
import { renewSecrets } from '../renew-secrets.ts';
import { revokeOldTokens } from '../revoke-old-tokens.ts';
import { rotateKeys } from '../rotate-keys.ts';
import { runWorkloads } from '../run-workloads.ts';
import { snapshotSoftware } from '../snapshot-software.ts';
import { startClients } from '../start-clients.ts';
import { startServers } from '../start-servers.ts';
import { stopWorkloads } from '../stop-workloads.ts';
import { unmountVolume } from '../unmount-volume.ts';
import { verifyBackup } from '../verify-backup.ts';
import { vetChange } from '../vet-the-change.ts';

export const STEPS: Record<PhaseOf<'nodes'>, Step<NodeDeps & CopyDeps>> = {
  'Vet the change': vetChange,
  'Fix nodes': fixNodes,
  'Recheck nodes': recheckNodes,
  'Choose nodes': chooseNodes,
  'Drain nodes': drainNodes,
  'Forget nodes': forgetNodes,
  'Enroll nodes': beside(enrollNodes, nameInstances),
  'Start servers': beside(startServers, nameInstances, certifyClients),
  Bootstrap: beside(bootstrap, nameInstances, certifyClients),
  'Start clients': beside(startClients, nameInstances),
  'Check health': checkHealth,
  'Run workloads': runWorkloads,
  'Stop workloads': stopWorkloads,
  'Snapshot software': snapshotSoftware,
  'Verify backup': verifyBackup,
  'Copy backup': copyBackup,
  'Unmount volume': unmountVolume,
  'Mount volume': mountVolume,
  'Renew certificates': renewCertificates,
  'Renew secrets': renewSecrets,
  'Rotate keys': rotateKeys,
  'Revoke old tokens': revokeOldTokens,
  'Reissue certificates': reissueCertificates,
  'Drop old CA': dropOldCa,
  'Examine nodes': examineNodes,
  'Manage tokens': manageTokens,
};

export function nodesWorker(
  runtime: Runtime,
  aws: Aws<'dynamodb' | 's3' | 'presigningS3' | 'ec2' | 'ec2Once' | 'elb' | 'kms' | 'secretsManager' | 'ssm'> &
    CopyDeps,
): RunStep {
  const { settings, clock } = runtime;
  const transfers = s3Transfers(aws.presigningS3, settings);
  const deps: WorkerDeps & NodeDeps & CopyDeps = {
    ...runtime,
    store: openStore(runtime, aws),
    secrets: parameterSecrets(aws, settings),
    references: referencedSecrets(aws),
    ec2: aws.ec2,
    elb: aws.elb,
    ssm: aws.ssm,
    transfers,
    tagging: aws.ec2Once,
    ...{ kms: aws.kms, kmsIn: aws.kmsIn, ec2In: aws.ec2In, s3In: aws.s3In },
    backupFiles: s3BackupFiles(aws.presigningS3, settings),
    openChannel: (replyKey) => nodeChannel({ ssm: aws.ssm, transfers, clock, settings, replyKey }),
  };
  return runSteps(deps, STEPS);
}
