import { VERSION_HEADER, type Clock } from '@drover/core';
import type { ProblemDocument } from '@drover/core/contract';
import { allows, policyOf, routeOf, type CallerPolicy } from '@drover/core/policies';
import { ApiError, CliError, EXIT, reasonOf } from '../errors.ts';
import type { Connection } from './connection.ts';

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: unknown;
  /** The policy that the whole command needs, where that is more than this request does. */
  readonly partOf?: CallerPolicy;
}

interface Reply {
  readonly status: number;
  readonly text: string;
  readonly version: string | null;
}

const ATTEMPTS = 6;
/** The API itself gives up after 30 s. */
const TIMEOUT_MS = 35_000;
const PASSING_STATUSES = [429, 500, 502, 503, 504];
const CHECK_ENDPOINT = "Check that DROVER_ENDPOINT is the stack's ApiUrl output.";

async function signedHeaders(
  { signer }: Connection,
  url: URL,
  method: string,
  body: string | undefined,
): Promise<Record<string, string>> {
  const headers = { host: url.host, ...(body === undefined ? {} : { 'content-type': 'application/json' }) };
  const { protocol, hostname, pathname: path } = url;
  const query = Object.fromEntries(url.searchParams);
  try {
    return (await signer.sign({ method, protocol, hostname, path, query, headers, body })).headers;
  } catch (error) {
    throw new CliError(EXIT.failed, `The request could not be signed: ${reasonOf(error)}`, 'Sign in to AWS again.');
  }
}

/** Signs afresh each time, since signatures and credentials expire. */
async function attempt(connection: Connection, request: Request): Promise<Reply | CliError> {
  const { endpoint } = connection;
  const url = new URL(endpoint.pathname.replace(/\/+$/, '') + request.path, endpoint.origin);
  url.search = Object.entries(request.query ?? {})
    .flatMap(([key, value]) => (value === undefined ? [] : `${key}=${encodeURIComponent(value)}`))
    .join('&');
  const { method } = request;
  const body = request.body === undefined ? undefined : JSON.stringify(request.body);
  const headers = await signedHeaders(connection, url, method, body);
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(url, { method, headers, body, signal, redirect: 'manual' });
    return { status: response.status, text: await response.text(), version: response.headers.get(VERSION_HEADER) };
  } catch (error) {
    return new CliError(EXIT.failed, `${endpoint.origin} could not be reached: ${reasonOf(error)}`, CHECK_ENDPOINT);
  }
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

function missingPolicy({ method, path, partOf }: Request): string {
  const route = routeOf(`${method} ${path}`);
  if (!route) return CHECK_ENDPOINT;
  const policy = partOf && allows(partOf, route) ? partOf : policyOf(route);
  if (policy === 'Role')
    return "Check that your credentials are current and have the Role policy for this cluster and role (the stack's setting accessRoles).";
  return `Check that your credentials are current and have the stack's ${policy} policy (its output ${policy}PolicyArn). With one for a prefix, set DROVER_PREFIX.`;
}

function errorOf(request: Request, status: number, body: object = {}): CliError {
  if ('code' in body && 'title' in body) return new ApiError({ ...body, status } as ProblemDocument);
  // API Gateway's own answers hold only a message. One about a signature goes on to quote the session token.
  const message = 'message' in body ? `: ${String(body.message).split('\n')[0]}` : ', and not as Drover would.';
  const hint =
    status === 403
      ? missingPolicy(request)
      : PASSING_STATUSES.includes(status)
        ? "Try again. If it goes on, look in the stack's logs."
        : CHECK_ENDPOINT;
  return new CliError(EXIT.failed, `The API answered ${status}${message}`, hint);
}

/** Every route is safe to repeat: the same apply or delete again returns the same operation. */
export async function send<Result>(
  connection: Connection,
  clock: Clock,
  request: Request,
  onVersion: (version: string) => void,
): Promise<Result> {
  for (let count = 1; ; count++) {
    const reply = await attempt(connection, request);
    const mayPass = reply instanceof CliError || PASSING_STATUSES.includes(reply.status);
    if (mayPass && count < ATTEMPTS) {
      await clock.sleep(100 * 2 ** count * (1 + Math.random()));
      continue;
    }
    if (reply instanceof CliError) throw reply;
    if (reply.version) onVersion(reply.version);
    const body = parseObject(reply.text);
    if (reply.status >= 300 || !body) throw errorOf(request, reply.status, body);
    return body as Result;
  }
}
