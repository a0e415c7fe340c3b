import type { Gateway } from '../gateway/types.ts';
import type { Assembly, ReleaseSource } from './assembly.ts';
import { adminConfig } from './client-config.ts';
import { createDeployer, type Outputs } from './deploy/deployer.ts';
import { describeStacks } from './deploy/describe-stacks.ts';
import { iamTypes } from './deploy/iam.ts';
import { monitoringTypes } from './deploy/monitoring.ts';
import { queueTypes } from './deploy/queues.ts';
import { serverlessTypes } from './deploy/serverless.ts';
import { storageTypes } from './deploy/storage.ts';
import { createEvents, type Events } from './events.ts';
import { startHttpApi } from './http-api.ts';
import type { Isolation } from './lambda/environment.ts';
import { createLambdas, type Lambdas } from './lambda/lambdas.ts';
import { Queues } from './sqs/queues.ts';
import { createTableStream, type TableStream } from './table-stream.ts';
import { statesService } from './workflows/service.ts';
import { createWorkflows, type Workflows } from './workflows/workflows.ts';

export interface Cloud {
  readonly apiUrl: string;
  readonly lambdas: Lambdas;
  readonly workflows: Workflows;
  readonly events: Events;
  readonly queues: Queues;
  readonly stream: TableStream;
  outputs(): Outputs;
  /** Deploys the stack, or brings it up to date. */
  deploy(assembly: Assembly): Promise<void>;
  close(): Promise<void>;
}

interface CloudOptions {
  readonly gateway: Gateway;
  readonly releases: ReleaseSource;
  readonly codeFolder: string;
  readonly logFolder: string;
  /** Whether schedules fire by themselves. */
  readonly schedules?: boolean;
  readonly isolation?: Isolation;
  readonly concurrency?: number;
  readonly stackName?: string;
}

/** Adds to the gateway what runs the stack: CloudFormation, Lambda, Step Functions and API Gateway. */
export async function startCloud(options: CloudOptions): Promise<Cloud> {
  const { gateway, releases, codeFolder, logFolder, isolation, concurrency } = options;
  const lambdas = createLambdas({ gateway, logFolder, isolation, concurrency });
  const workflows = createWorkflows({ gateway, lambdas });
  const api = await startHttpApi({ gateway, lambdas });
  const queues = new Queues(gateway);
  const events = createEvents({ lambdas, queues }, options.schedules ?? false);
  const stream = createTableStream(gateway, lambdas, events);
  let outputs: Outputs = {};
  let current: Assembly;

  gateway.addService('states', statesService(gateway, workflows));
  gateway.addService(
    'cloudformation',
    describeStacks(gateway, () => outputs, options.stackName),
  );
  const deploy = createDeployer(
    {
      ...monitoringTypes,
      ...queueTypes({ queues, lambdas, stream }),
      ...storageTypes(adminConfig(gateway.url)),
      ...iamTypes(adminConfig(gateway.url)),
      ...serverlessTypes({ lambdas, events, workflows, api, assetFolder: (key) => current.copyAsset(key, codeFolder) }),
    },
    options.stackName,
  );

  return {
    apiUrl: api.url,
    lambdas,
    workflows,
    events,
    queues,
    stream,
    outputs: () => outputs,
    async deploy(assembly) {
      current = assembly;
      outputs = await deploy(assembly.template(releases));
    },
    async close() {
      api.close();
      events.close();
      for (const execution of workflows.executions()) execution.stop({ cause: 'The sandbox went down.' });
      await lambdas.close();
    },
  };
}
