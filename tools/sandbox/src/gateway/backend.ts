import { request as httpRequest, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { REGION } from './account.ts';
import { AwsError } from './aws-error.ts';
import { inTurns } from './turns.ts';
import type { RawRequest, Reply } from './types.ts';
import { fromXml, jsonOf, outcomeOf } from './wire.ts';

const JSON_TARGETS = {
  ssm: 'AmazonSSM',
  kms: 'TrentService',
  dynamodb: 'DynamoDB_20120810',
  logs: 'Logs_20140328',
  secretsmanager: 'secretsmanager',
};
const QUERY_VERSIONS = { iam: '2010-05-08', ec2: '2016-11-15', elasticloadbalancing: '2015-12-01' };
const HOP_HEADERS = new Set(['connection', 'transfer-encoding', 'keep-alive', 'expect', 'host', 'server', 'date']);

/** moto, as the gateway calls it. `json` and `query` throw its refusals as `AwsError`. */
export interface Backend {
  forward(service: string, request: RawRequest): Promise<Reply>;
  json<Output>(service: keyof typeof JSON_TARGETS, action: string, input: object): Promise<Output>;
  query<Output>(service: keyof typeof QUERY_VERSIONS, action: string, input: Record<string, string>): Promise<Output>;
}

function endToEnd(headers: RawRequest['headers']): Record<string, string> {
  const kept = Object.entries(headers).filter(([name, value]) => value !== undefined && !HOP_HEADERS.has(name));
  return Object.fromEntries(kept.map(([name, value]) => [name, String(value)]));
}

export function motoBackend(port: number): Backend {
  // moto's server closes each connection after one reply, so there are none to keep alive.
  async function send(service: string, request: RawRequest): Promise<Reply> {
    const headers = {
      ...endToEnd(request.headers),
      'content-length': request.body.length,
      // moto routes by the credential's scope and checks no signature.
      authorization: `AWS4-HMAC-SHA256 Credential=gateway/20200101/${REGION}/${service}/aws4_request, SignedHeaders=host, Signature=0`,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const target = { host: '127.0.0.1', port, agent: false, method: request.method, path: request.url, headers };
      httpRequest(target, resolve).on('error', reject).end(request.body);
    });
    return { status: response.statusCode ?? 500, headers: endToEnd(response.headers), body: await buffer(response) };
  }

  const forward = inTurns(send);

  async function post(service: string, action: string, headers: Record<string, string>, body: string) {
    const reply = await forward(service, { method: 'POST', url: '/', headers, body: Buffer.from(body) });
    if (reply.status >= 400) throw new AwsError(outcomeOf(reply), `${action}: ${outcomeOf(reply)}`, reply.status);
    return reply;
  }

  return {
    forward,
    async json<Output>(service: keyof typeof JSON_TARGETS, action: string, input: object) {
      const headers = {
        'content-type': 'application/x-amz-json-1.1',
        'x-amz-target': `${JSON_TARGETS[service]}.${action}`,
      };
      return jsonOf(await post(service, action, headers, JSON.stringify(input))) as Output;
    },
    async query<Output>(service: keyof typeof QUERY_VERSIONS, action: string, input: Record<string, string>) {
      const form = new URLSearchParams({ Action: action, Version: QUERY_VERSIONS[service], ...input });
      const reply = await post(service, action, { 'content-type': 'application/x-www-form-urlencoded' }, String(form));
      const response = (fromXml(reply.body) as Record<string, Record<string, unknown>>)[`${action}Response`];
      return (response?.[`${action}Result`] ?? response ?? {}) as Output;
    },
  };
}

/** Undefined where moto refuses, as it does for what does not exist. */
export async function ifPresent<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof AwsError && error.status < 500) return undefined;
    throw error;
  }
}
