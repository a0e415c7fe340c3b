import { SFNClient } from '@aws-sdk/client-sfn';
import { clientOptions } from '../aws/client-options.ts';
import { stepFunctionsExecutions } from '../aws/executions.ts';
import { accountResolver } from '../placement/account-resolver.ts';
import type { Runtime } from '../runtime.ts';
import { openStore } from '../state/open-store.ts';
import { changingRoutes } from './changing.ts';
import type { Api } from './request.ts';

export function createApi(runtime: Runtime): Api<'write'> {
  const { settings, clock } = runtime;
  return changingRoutes({
    settings,
    clock,
    store: openStore(runtime),
    executions: stepFunctionsExecutions(new SFNClient(clientOptions(settings)), settings.workflows),
    resolvePlacements: accountResolver(settings),
  });
}
