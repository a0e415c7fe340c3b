import type { RoleView } from '@drover/core/contract';
import { SOFTWARE, type Tunnel } from '@drover/core/software';
import type { Client } from '../api/client.ts';
import type { Target } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';
import { chosenNodes } from '../nodes.ts';
import { commandLine } from '../shell.ts';
import type { Destination } from './forward.ts';

export interface RouteOptions extends Target {
  readonly role?: string;
  readonly to?: { readonly node: string; readonly port: number };
}

export interface Route extends Destination {
  readonly name: string;
  readonly api?: Tunnel['variables'];
  /** The CA of the API, if the route's own source gives it. */
  readonly ca?: string;
}

/** What a role's grant may see of a cluster. A reader sees this and more, but for the last two. */
type View = Pick<RoleView, 'endpoints' | 'nodes'> & Partial<Pick<RoleView, 'caCertificate' | 'sessionDocument'>>;

const TUNNELS = new Map<string, Tunnel>(
  SOFTWARE.flatMap(({ name, access }) => (access.tunnel ? [[name, access.tunnel]] : [])),
);

/** Says what a tunnel to the cluster forwards. */
export async function routesOf(client: Client, cluster: string, options: RouteOptions): Promise<Route[]> {
  const { to, role } = options;
  const fresh = (): Promise<View> => (role === undefined ? client.cluster(cluster) : client.role(cluster, role));
  const view = await fresh();
  if (to) {
    const nodes = async () => chosenNodes(await client.cluster(cluster), { ...options, node: to.node });
    return [{ name: `${to.node}:${to.port}`, port: to.port, nodes }];
  }
  const routes = view.endpoints.flatMap(({ name }): Route[] => {
    const known = TUNNELS.get(name);
    if (!known) return [];
    const serversIn = ({ nodes }: View) =>
      nodes.filter(({ roles, instanceId }) => instanceId && roles.includes(known.role));
    if (serversIn(view).length === 0) return [];
    const nodes = async () => serversIn(await fresh());
    return [
      { name, api: known.variables, port: known.port, nodes, ca: view.caCertificate, document: view.sessionDocument },
    ];
  });
  if (routes.length > 0) return routes;
  const hint = `For any other port: ${commandLine(options, 'tunnel', cluster)} --to NODE:PORT`;
  const titles = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(
    [...TUNNELS.values()].map(({ title }) => title),
  );
  throw new CliError(EXIT.badInput, `${cluster} has no running ${titles} server.`, hint);
}
