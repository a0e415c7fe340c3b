import { withoutOldDefaults } from '../cluster-file/migrate.ts';
import { parseSpec } from '../cluster-file/parse.ts';
import { InvalidSpecError } from '../errors.ts';
import { ALL_CONSENTS, CONSENTS } from '../model/change.ts';
import type { ApplyOptions } from '../model/operations.ts';
import type { ClusterSpec } from '../model/spec.ts';
import type { ApiFunction, ApiRequest, ApiResponse, RouteOf } from './contract.ts';
import { badRequest, noSuchCluster, Refusal } from './problems.ts';

export type Api<F extends ApiFunction> = Record<RouteOf<F>, (request: ApiRequest) => Promise<ApiResponse>>;

export type PlainApi<F extends ApiFunction> = Omit<Api<F>, `${string}{prefix}${string}`>;

/** More than the limit on a file, as defaults and JSON's escapes add to it. */
const MAX_BODY_BYTES = 4 * 2 ** 20;
const DEFAULT_PAGE = 50;
const MAX_PAGE = 200;

export function nameIn({ path }: ApiRequest): string {
  const name = path.name ?? '';
  if (!/^[a-z0-9-]{1,63}$/.test(name)) throw noSuchCluster(JSON.stringify(name.slice(0, 80)));
  return name;
}

export function jsonOf(body: string): unknown {
  if (Buffer.byteLength(body) > MAX_BODY_BYTES) {
    throw new Refusal(
      413,
      'TOO_LARGE',
      'The request is larger than 4 MiB.',
      'Keep large files out of the cluster file.',
    );
  }
  try {
    return JSON.parse(body.replace(/^\uFEFF/, ''));
  } catch {
    throw badRequest('The body is not JSON.', 'Send the cluster file as `drover validate FILE --json` prints it.');
  }
}

/** IAM judges the name in the path, so the body must not name another cluster. */
export function specFrom(file: unknown, request: ApiRequest): ClusterSpec {
  const spec = parseSpec(withoutOldDefaults(file));
  if (request.path.name === undefined || request.path.name === spec.name) return spec;
  const hint = 'Use the same name in the file and in the path.';
  throw new InvalidSpecError([{ path: ['name'], message: "differs from the name in the request's path", hint }]);
}

export const specIn = (request: ApiRequest): ClusterSpec => specFrom(jsonOf(request.body ?? ''), request);

export function flagIn({ query }: ApiRequest, name: string): boolean {
  const value = query[name] ?? 'false';
  if (value !== 'true' && value !== 'false')
    throw badRequest(`${name} is neither true nor false.`, `Give ${name}=true.`);
  return value === 'true';
}

export function optionsIn(request: ApiRequest): ApplyOptions {
  const consents = ALL_CONSENTS.filter((consent) => flagIn(request, CONSENTS[consent].parameter));
  return {
    ...(consents.length > 0 && { consents }),
    ...(flagIn(request, 'upgrade') && { upgrade: true }),
    ...(flagIn(request, 'updateNodes') && { updateNodes: true }),
  };
}

export function afterIn({ query }: ApiRequest): string | undefined {
  if (query.after === undefined || /^[\w-]{1,100}$/.test(query.after)) return query.after;
  throw badRequest('after is not a value that the API gave.', "Pass the last page's next, or an event's id.");
}

export function limitIn({ query }: ApiRequest): number {
  const limit = Number(query.limit ?? DEFAULT_PAGE);
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_PAGE) return limit;
  throw badRequest('limit is out of range.', `Give a whole number from 1 to ${MAX_PAGE}.`);
}
