import type { Server } from 'node:http';
import { AwsError } from '../aws-error.ts';
import type { Backend } from '../backend.ts';
import type { Ec2 } from '../ec2/model.ts';
import type { Guard } from '../iam/guard.ts';
import type { CommandRecord, ServiceHandler } from '../types.ts';
import { jsonOf, jsonReply } from '../wire.ts';
import type { Authorize, SsmActions } from './actions.ts';
import { createAgents } from './agents.ts';
import { invocationActions } from './invocations.ts';
import { parameterActions } from './parameters.ts';
import { sendActions } from './send-command.ts';
import { PORT_FORWARDING } from './sessions/port-documents.ts';
import { sessionActions } from './sessions/sessions.ts';

export function ssmService(
  ec2: Ec2,
  deps: { backend: Backend; guard: Guard; commands: CommandRecord[]; server: Server; defaultTier?: string },
): ServiceHandler {
  const { backend, guard, commands } = deps;
  const agents = createAgents(ec2, guard);
  const portDocuments = new Map([[PORT_FORWARDING.name, PORT_FORWARDING]]);
  const actions: SsmActions = {
    ...parameterActions(backend, ec2.keys, deps.defaultTier),
    ...sendActions(ec2, agents, commands, portDocuments),
    ...invocationActions(ec2, agents, commands),
    ...sessionActions(ec2, agents, deps.server, portDocuments),
  };
  return async (request) => {
    const action = Object.hasOwn(actions, request.action) ? actions[request.action] : undefined;
    if (!action) throw new AwsError('UnknownOperationException', `The sandbox does not have ${request.action}.`);
    const authorize: Authorize = (needs) =>
      guard.check(request, () =>
        needs.map((need) => (typeof need === 'string' ? { action: `ssm:${request.action}`, resource: need } : need)),
      );
    return jsonReply(await action(jsonOf(request) as never, authorize, request.principal));
  };
}
