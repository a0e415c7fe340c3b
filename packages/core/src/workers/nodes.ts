import { S3Client } from '@aws-sdk/client-s3';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SSMClient } from '@aws-sdk/client-ssm';
import { clientOptions } from '../aws/client-options.ts';
import { nodeChannel, runCommandCalls, s3Transfers } from '../nodes/channel.ts';
import type { Runtime } from '../runtime.ts';
import { referencedSecrets } from '../secrets/referenced.ts';
import { parameterSecrets } from '../secrets/secret-store.ts';
import { openStore } from '../state/open-store.ts';
import type { NodeDeps } from '../steps/nodes/context.ts';
import { enrollNodes } from '../steps/nodes/enroll.ts';
import { chooseNodes, drainNodes, forgetNodes } from '../steps/nodes/rounds.ts';
import { bootstrap, checkHealth, runWorkloads, stopWorkloads } from '../steps/nodes/software.ts';
import { startClients, startServers } from '../steps/nodes/start.ts';
import type { PhaseOf } from '../workflow/phases.ts';
import { runSteps, type RunStep, type Step, type WorkerDeps } from '../workflow/worker.ts';

export const STEPS: Record<PhaseOf<'nodes'>, Step<NodeDeps>> = {
  'Choose nodes': chooseNodes,
  'Drain nodes': drainNodes,
  'Forget nodes': forgetNodes,
  'Enroll nodes': enrollNodes,
  'Start servers': startServers,
  Bootstrap: bootstrap,
  'Start clients': startClients,
  'Check health': checkHealth,
  'Run workloads': runWorkloads,
  'Stop workloads': stopWorkloads,
};

export function createWorker(runtime: Runtime): RunStep {
  const { settings, clock } = runtime;
  const options = clientOptions(settings);
  const client = new SSMClient(options);
  const [ssm, transfers] = [runCommandCalls(client), s3Transfers(new S3Client(options), settings)];
  const deps: WorkerDeps & NodeDeps = {
    ...runtime,
    store: openStore(runtime),
    secrets: parameterSecrets(client, settings),
    references: referencedSecrets({ ssm: client, secretsManager: new SecretsManagerClient(options) }),
    openChannel: (replyKey) => nodeChannel({ ssm, transfers, clock, settings, replyKey }),
  };
  return runSteps(deps, STEPS);
}
