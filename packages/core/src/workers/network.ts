import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { IAMClient } from '@aws-sdk/client-iam';
import { clientOptions } from '../aws/client-options.ts';
import { networkCalls, type NetworkCalls } from '../network/calls.ts';
import { resourceCalls, type ResourceCalls } from '../network/resources/calls.ts';
import type { Runtime } from '../runtime.ts';
import { openStore } from '../state/open-store.ts';
import { buildNetworkStep, connectNodesStep, removeNetworkStep } from '../steps/network.ts';
import type { PhaseOf } from '../workflow/phases.ts';
import { runSteps, type RunStep, type Step } from '../workflow/worker.ts';

const STEPS: Record<PhaseOf<'network'>, Step<{ aws: NetworkCalls; resourceCalls: ResourceCalls }>> = {
  'Build network': buildNetworkStep,
  'Update network': buildNetworkStep,
  'Connect nodes': connectNodesStep,
  'Remove network': removeNetworkStep,
};

export function createWorker(runtime: Runtime): RunStep {
  const options = clientOptions(runtime.settings);
  const aws = networkCalls({
    ec2: new EC2Client(options),
    iam: new IAMClient(options),
    elb: new ElasticLoadBalancingV2Client(options),
  });
  return runSteps(
    { ...runtime, store: openStore(runtime), aws, resourceCalls: resourceCalls(runtime.settings) },
    STEPS,
  );
}
