import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { AwsError } from './aws-error.ts';
import type { FaultBox } from './faults.ts';
import type { Keyring } from './iam/keyring.ts';
import { route53Action } from './route53/service.ts';
import { s3Action } from './services/s3.ts';
import { claimOf } from './signature.ts';
import type { CallRecord, RawRequest, Reply, ServiceHandler } from './types.ts';
import { errorReply, formOf, headerOf, outcomeOf, speaksQuery, splitUrl } from './wire.ts';

const READ_ONLY = /^(Describe|Get|List|Head|Query|Scan|BatchGet|TransactGet|Encrypt|Decrypt|Generate|GET |HEAD )/;

interface Deps {
  readonly services: ReadonlyMap<string, ServiceHandler>;
  readonly keyring: Keyring;
  readonly faults: FaultBox;
  readonly throttle?: (service: string, action: string, form?: URLSearchParams) => void;
  readonly calls: CallRecord[];
  readonly log: (message: string) => void;
}

function actionOf(service: string, request: RawRequest, form?: URLSearchParams): string {
  if (service === 's3') return s3Action(request);
  if (service === 'route53') return route53Action(request);
  const named = form ? form.get('Action') : headerOf(request, 'x-amz-target')?.split('.').at(-1);
  return named ?? `${request.method} ${splitUrl(request.url).path}`;
}

/** What every call goes through: signature, rate limit, injected faults, its service, the call log. */
export function requestListener(deps: Deps): (message: IncomingMessage, response: ServerResponse) => void {
  async function answer(request: RawRequest): Promise<Reply> {
    const call = { service: 's3', action: '', principal: 'anonymous', time: Date.now() };
    let reply: Reply;
    try {
      const { service } = claimOf(request);
      const form = speaksQuery(service) ? formOf(request) : undefined;
      const action = actionOf(service, request, form);
      Object.assign(call, { service, action });
      const principal = deps.keyring.authenticate(request);
      call.principal = principal.arn;
      const handler = deps.services.get(service);
      if (!handler) throw new AwsError('UnknownOperationException', `The sandbox has no service "${service}".`);
      deps.throttle?.(service, action, form);
      const fault = deps.faults.errorFor(service, action, principal.arn);
      if (fault && !fault.after) throw fault.error;
      reply = await handler({ ...request, principal, action });
      if (fault) throw fault.error;
    } catch (error) {
      if (error instanceof AwsError) reply = errorReply(call.service, error);
      else {
        deps.log(
          `gateway: ${call.service}:${call.action} failed: ${error instanceof Error ? error.stack : String(error)}`,
        );
        reply = errorReply(call.service, new AwsError('InternalFailure', String(error), 500));
      }
    }
    const milliseconds = Date.now() - call.time;
    const bytes = request.body.length + Buffer.byteLength(reply.body);
    deps.calls.push({
      ...call,
      milliseconds,
      bytes,
      outcome: outcomeOf(reply),
      mutating: !READ_ONLY.test(call.action),
    });
    return reply;
  }

  return (message, response) => {
    const { method = 'GET', url = '/', headers } = message;
    buffer(message)
      .then((body) => answer({ method, url, headers, body }))
      .then((reply) => {
        const length = method === 'HEAD' ? {} : { 'content-length': Buffer.byteLength(reply.body) };
        response.writeHead(reply.status, { ...reply.headers, ...length }).end(reply.body);
      })
      .catch(() => response.destroy());
  };
}
