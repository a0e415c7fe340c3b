import { randomUUID } from 'node:crypto';
import { XMLParser } from 'fast-xml-parser';
import { AwsError } from './aws-error.ts';
import type { RawRequest, Reply } from './types.ts';

export function headerOf(request: RawRequest, name: string): string | undefined {
  const value = request.headers[name];
  return Array.isArray(value) ? value.join(',') : value;
}

export function splitUrl(url: string): { path: string; query: URLSearchParams } {
  const mark = url.includes('?') ? url.indexOf('?') : url.length;
  return { path: url.slice(0, mark), query: new URLSearchParams(url.slice(mark + 1)) };
}

/** The parameters of a call in the Query protocol, which EC2, IAM, STS and ELB speak. */
export function formOf(request: RawRequest): URLSearchParams {
  return request.method === 'POST' ? new URLSearchParams(request.body.toString()) : splitUrl(request.url).query;
}

/** The SDKs check an input's shape before they send it, so it is taken on trust. */
export function jsonOf(message: { readonly body: string | Buffer }): unknown {
  try {
    return JSON.parse(message.body.toString() || '{}');
  } catch {
    throw new AwsError('SerializationException', 'The body is not JSON.');
  }
}

export function jsonReply(value: unknown, status = 200): Reply {
  return { status, headers: { 'content-type': 'application/x-amz-json-1.1' }, body: JSON.stringify(value) };
}

const ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Lists become EC2's `<item>` elements. */
export function toXml(value: unknown): string {
  if (Array.isArray(value)) return value.map((item) => `<item>${toXml(item)}</item>`).join('');
  if (typeof value !== 'object' || value === null) return String(value).replace(/[&<>]/g, (c) => ESCAPES[c] ?? c);
  return Object.entries(value)
    .map(([name, child]) => (child === undefined ? '' : `<${name}>${toXml(child)}</${name}>`))
    .join('');
}

export function xmlReply(root: string, content: object, status = 200): Reply {
  const body = `<?xml version="1.0" encoding="UTF-8"?>\n${toXml({ [root]: content })}`;
  return { status, headers: { 'content-type': 'text/xml;charset=UTF-8' }, body };
}

const isList = (value: unknown): value is object => typeof value === 'object' && value !== null;
const parser = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (name) => name === 'item' || name === 'member',
});

function collapseLists(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(collapseLists);
  if (!isList(value)) return typeof value === 'string' && /^$|^\s*\n\s*$/.test(value) ? undefined : value;
  if ('item' in value) return collapseLists(value.item);
  if ('member' in value) return collapseLists(value.member);
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, child]) => (name === '#text' ? [] : [[name, collapseLists(child)]])),
  );
}

/** Lists become arrays, and empty elements undefined. */
export function fromXml(body: string | Buffer): unknown {
  return collapseLists(parser.parse(body));
}

const QUERY_SERVICES = new Set(['iam', 'sts', 'elasticloadbalancing', 'cloudformation']);

export function speaksQuery(service: string): boolean {
  return service === 'ec2' || QUERY_SERVICES.has(service);
}

export function errorReply(service: string, error: AwsError): Reply {
  const { message: Message, status } = error;
  const denied = error.code === 'AccessDenied';
  const Code = denied && service === 'ec2' ? 'UnauthorizedOperation' : error.code;
  const RequestId = randomUUID();
  if (service === 'ec2')
    return xmlReply('Response', { Errors: { Error: { Code, Message } }, RequestID: RequestId }, status);
  if (service === 's3') return xmlReply('Error', { Code, Message, RequestId }, status);
  if (speaksQuery(service) || service === 'route53')
    return xmlReply('ErrorResponse', { Error: { Type: 'Sender', Code, Message }, RequestId }, status);
  const type = denied ? 'AccessDeniedException' : Code;
  const reply = jsonReply({ __type: type, message: Message }, denied && service !== 'lambda' ? 400 : status);
  return { ...reply, headers: { ...reply.headers, 'x-amzn-errortype': type } };
}

export function outcomeOf(reply: Reply): string {
  if (reply.status < 400) return 'ok';
  const found = /<Code>([^<]+)<|"__type": ?"(?:[^"#]*#)?([^"]+)"/.exec(reply.body.toString());
  return found?.[1] ?? found?.[2] ?? reply.headers['x-amzn-errortype'] ?? String(reply.status);
}
