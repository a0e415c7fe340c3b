import { isIP } from 'node:net';
import type { Action } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import { httpAction } from '../hashicorp/api.ts';
import { realmOf, remoteOf } from '../hashicorp/joining/remote.ts';
import { managementToken, trustedCas } from '../hashicorp/joining/trust.ts';
import { tlsFiles } from '../hashicorp/product.ts';
import { succeeded, type Answer, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';

/**
 * Calls the API of servers outside this stack from a node, but not through its agent, which forwards nothing unless it
 * is registered. Each address is asked, and any may be closed. Returns the best answer to each request.
 */
export async function askForeignServers(
  session: Session,
  label: string,
  node: Member,
  requests: readonly Request[],
): Promise<Answer[]> {
  const { spec, secrets, pins } = session;
  const addresses = remoteOf(NOMAD, spec)?.addresses ?? pins.taggedServers?.['nomad'] ?? [];
  const name = `server.${realmOf(NOMAD, session)}.nomad`;
  const hosts = [...new Set(addresses.map((one) => (isIP(one) ? name : one)))];
  const setup: Action[] = [
    { do: 'hosts', block: 'nomad', entries: addresses.filter((one) => isIP(one)).map((ip) => ({ ip, name })) },
    { do: 'file', path: tlsFiles(NOMAD).ca_file, content: trustedCas(NOMAD, spec, secrets), mode: '0644' },
  ];
  const calls = requests.flatMap((request) =>
    hosts.map((host) => ({
      ...httpAction(NOMAD, managementToken(NOMAD, spec, secrets), request),
      url: `https://${host}:${NOMAD.httpsPort}${request.path}`,
    })),
  );
  const [results = []] = await session.run(label, [{ node, actions: [...setup, ...calls] }]);
  return requests.map(({ what }, index) => {
    const own = results.slice(setup.length + index * hosts.length).slice(0, hosts.length);
    return { what, status: 0, output: '', ...(own.find(succeeded) ?? own.find(({ status }) => status !== 0)) };
  });
}
