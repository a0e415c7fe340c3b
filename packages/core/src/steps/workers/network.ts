import type { Aws } from '../../aws/services.ts';
import type { PhaseOf } from '../../model/phases.ts';
import type { NetworkAws } from '../../resources/network-context.ts';
import type { Runtime } from '../../runtime.ts';
import { openStore } from '../../state/open-store.ts';
import { runSteps, type RunStep, type Step } from '../../workflow/worker.ts';
import { buildNetworkStep } from '../build-network.ts';
import { connectNodesStep } from '../connect-nodes.ts';
import { listResources } from '../list-resources.ts';
import { removeNetworkStep } from '../remove-network.ts';
import { renewRoles } from '../renew-roles.ts';
import { updateNetwork } from '../update-network.ts';

const STEPS: Record<PhaseOf<'network'>, Step<{ aws: NetworkAws }>> = {
  'Build network': buildNetworkStep,
  'Update network': updateNetwork,
  'Connect nodes': connectNodesStep,
  'Renew roles': renewRoles,
  'List resources': listResources,
  'Remove network': removeNetworkStep,
};

export function networkWorker(runtime: Runtime, aws: Aws<'dynamodb' | 's3'> & NetworkAws): RunStep {
  return runSteps({ ...runtime, store: openStore(runtime, aws), aws }, STEPS);
}
