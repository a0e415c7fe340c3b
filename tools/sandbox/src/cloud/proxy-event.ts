import { randomUUID } from 'node:crypto';
import { ACCOUNT } from '../gateway/account.ts';
import type { Principal, RawRequest, Reply } from '../gateway/types.ts';
import { headerOf, splitUrl } from '../gateway/wire.ts';

const TEXT = /^(text\/|application\/(json|xml|javascript))/;

export interface RouteMatch {
  readonly key: string;
  readonly parameters: Readonly<Record<string, string>>;
}

const unlessEmpty = (value: object) => (Object.keys(value).length > 0 ? value : undefined);

/** A request in API Gateway's payload format 2.0. */
export function proxyEvent(request: RawRequest, route: RouteMatch, caller: Principal, apiId: string): object {
  const { path, query } = splitUrl(request.url);
  const isBase64Encoded = request.body.length > 0 && !TEXT.test(headerOf(request, 'content-type') ?? '');
  const now = new Date();
  return {
    version: '2.0',
    routeKey: route.key,
    rawPath: path,
    rawQueryString: request.url.slice(path.length + 1),
    headers: Object.fromEntries(Object.keys(request.headers).map((name) => [name, headerOf(request, name)])),
    queryStringParameters: unlessEmpty(
      Object.fromEntries([...query.keys()].map((key) => [key, query.getAll(key).join()])),
    ),
    pathParameters: unlessEmpty(route.parameters),
    body: request.body.toString(isBase64Encoded ? 'base64' : 'utf8') || undefined,
    isBase64Encoded,
    requestContext: {
      accountId: ACCOUNT,
      apiId,
      authorizer: { iam: { accountId: ACCOUNT, userArn: caller.arn } },
      domainName: headerOf(request, 'host'),
      http: {
        method: request.method,
        path,
        protocol: 'HTTP/1.1',
        sourceIp: '127.0.0.1',
        userAgent: headerOf(request, 'user-agent') ?? '',
      },
      requestId: randomUUID(),
      routeKey: route.key,
      stage: '$default',
      time: now.toUTCString(),
      timeEpoch: now.getTime(),
    },
  };
}

interface ProxyResult {
  readonly statusCode?: number;
  readonly headers?: Record<string, string>;
  readonly body?: string;
  readonly isBase64Encoded?: boolean;
}

/** The reply that API Gateway makes of what a function returned. */
export function proxyReply(payload: string): Reply {
  const { statusCode, headers = {}, body = '', isBase64Encoded } = (JSON.parse(payload) as ProxyResult | null) ?? {};
  if (statusCode === undefined) return { status: 200, headers: { 'content-type': 'application/json' }, body: payload };
  return { status: statusCode, headers, body: Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8') };
}
