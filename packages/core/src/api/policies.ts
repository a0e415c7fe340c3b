import { ROUTES, type Route } from './contract.ts';

/** The stack's managed policies for callers, each by the name that its output `<name>PolicyArn` starts with. */
export type CallerPolicy =
  'Read' | 'Plan' | 'Scale' | 'Operate' | 'Credentials' | 'Joining' | 'Release' | 'Export' | 'Metrics' | 'Role';

const BY_FUNCTION = { read: 'Read', write: 'Operate', credentials: 'Credentials' } as const;

/** These routes take another policy than the rest of their Lambda's. */
const BY_ROUTE: Partial<Record<Route, CallerPolicy>> = {
  'POST /v1/clusters/{name}/plan': 'Plan',
  'POST /v1/prefixes/{prefix}/clusters/{name}/plan': 'Plan',
  // IAM's `*` crosses slashes, so the right to the two routes above is the right to these as well.
  'POST /v1/clusters/{name}/restore/plan': 'Plan',
  'POST /v1/clusters/{name}/recover/plan': 'Plan',
  'POST /v1/prefixes/{prefix}/clusters/{name}/restore/plan': 'Plan',
  'POST /v1/clusters/{name}/groups/{group}/scale': 'Scale',
  'GET /v1/clusters/{name}/ca': 'Read',
  'POST /v1/credentials/{name}/joining': 'Joining',
  'POST /v1/credentials/{name}/release': 'Release',
  'POST /v1/credentials/{name}/release/files': 'Release',
  'POST /v1/credentials/{name}/export': 'Export',
  'GET /v1/metrics-credentials/{name}': 'Metrics',
  'GET /v1/credentials/{name}/roles/{role}': 'Role',
  'POST /v1/credentials/{name}/roles/{role}/tokens': 'Role',
  'GET /v1/credentials/{name}/roles/{role}/tokens/{id}': 'Role',
};

const INCLUDED: Partial<Record<CallerPolicy, readonly CallerPolicy[]>> = {
  Scale: ['Read'],
  Release: ['Read'],
  Operate: ['Read', 'Plan', 'Scale'],
  Credentials: ['Role', 'Metrics'],
};

/** The narrowest policy that allows a route. */
export const policyOf = (route: Route): CallerPolicy => BY_ROUTE[route] ?? BY_FUNCTION[ROUTES[route]];

export const allows = (policy: CallerPolicy, route: Route): boolean =>
  [policy, ...(INCLUDED[policy] ?? [])].includes(policyOf(route));

export const ALL_ROUTES = Object.keys(ROUTES) as Route[];

/** The route that serves a request, given as `GET /v1/clusters/shop`. */
export const routeOf = (request: string): Route | undefined =>
  ALL_ROUTES.find((route) => new RegExp(`^${route.replaceAll(/\{\w+\}/g, '[^/]+')}$`).test(request));
