import { randomUUID } from 'node:crypto';
import type { Nodes } from './nodes.ts';

const MANAGEMENT = '00000000-0000-0000-0000-000000000001';

const ok = (body: unknown) => ({ status: 200, output: JSON.stringify(body) });

/**
 * Scripts as much of Consul's API as the steps need, for one cluster. An agent is a member while its instance runs and
 * its unit is started, and a server stays a voter until it is removed. The sandbox has the full model.
 */
export function scriptedConsul(nodes: Nodes) {
  const settingsOf = ({ files }) => JSON.parse(files.get('/etc/consul.d/drover.json'));
  const members = () => nodes.running().filter(({ units }) => units.has('consul.service'));
  /** The servers' last nodes, by Raft id. */
  const peers = new Map();
  const consul = {
    /** Stands for all that the servers hold. A snapshot copies it. */
    state: 'empty',
    /** The name of the server that leads while it is healthy. */
    leader: undefined as string | undefined,
    tokens: new Map(),
    gossipKeys: new Set<string>(),
  };

  const bySecret = (secret) => [...consul.tokens.values()].find(({ SecretID }) => SecretID === secret);
  const callerOf = ({ headers }) => bySecret(/X-Consul-Token: (.*)/.exec(headers)?.[1]);
  const unknown = { status: 403, output: 'ACL not found' };
  function addToken({ AccessorID = randomUUID(), SecretID = randomUUID(), Policies, ...fields }) {
    const links = Policies?.map(({ ID, Name }) => ({ ID: ID ?? Name, Name: Name ?? 'global-management' }));
    return consul.tokens.set(AccessorID, { ...fields, AccessorID, SecretID, Policies: links }).get(AccessorID);
  }

  function autopilot() {
    const voters = [...peers].map(([ID, node]) => ({
      ...{ ID, Name: node.name, Address: `${node.instance.PrivateIpAddress}:8300` },
      ...{ Voter: true, Healthy: members().includes(node) },
    }));
    const healthy = voters.filter(({ Healthy }) => Healthy);
    if (healthy.length <= voters.length / 2) return { status: 500, output: 'No cluster leader' };
    const leader = healthy.find(({ Name }) => Name === consul.leader) ?? healthy[0];
    const report = ok({ Servers: voters.map((one) => ({ ...one, Leader: one === leader })) });
    return healthy.length < voters.length ? { ...report, status: 429 } : report;
  }

  const api = (request: string, answer) =>
    nodes.on(new RegExp(`^\\S+ ${request}`), (action, node) => {
      if (!action.url?.includes(':8501/')) return undefined;
      return node.units.has('consul.service') ? answer(action, node) : { status: 0 };
    });
  const lastPart = ({ url }) => url.split(/[/=]/).at(-1);

  nodes.on(/ unit consul.service (re)?started/, (_, node) => {
    const { server, node_id: id, encrypt, acl } = settingsOf(node);
    const SecretID = acl.tokens.initial_management ?? acl.tokens.master;
    if (SecretID && !bySecret(SecretID))
      addToken({ SecretID, Description: 'Management', Policies: [{ ID: MANAGEMENT }] });
    if (server) peers.set(id, node);
    if (consul.gossipKeys.size === 0) consul.gossipKeys.add(encrypt);
    return undefined;
  });
  api('', () => ok([]));
  api('GET /v1/operator/autopilot/health', autopilot);
  api('GET /v1/health/state/passing', () => ok(members().map(({ name }) => ({ Node: name }))));
  api('GET /v1/operator/raft/configuration', () => ok({ Servers: [...peers.keys()].map((ID) => ({ ID })) }));
  api('DELETE /v1/operator/raft/peer', (action) => ok(peers.delete(lastPart(action))));
  api('GET /v1/catalog/node/', () => ok({ Services: { consul: {} } }));
  api('GET /v1/acl/tokens', (action) => (callerOf(action) ? ok([...consul.tokens.values()]) : unknown));
  api('GET /v1/acl/token/self', (action) => (callerOf(action) ? ok(callerOf(action)) : unknown));
  api('PUT /v1/acl/token', ({ body }) => ok(addToken(JSON.parse(body))));
  api('DELETE /v1/acl/token', (action) => ok(consul.tokens.delete(lastPart(action))));
  api('GET /v1/snapshot', ({ saveTo }, { files }) => ok(files.set(saveTo, consul.state)));
  api('PUT /v1/snapshot', ({ bodyFile }, { files }) => ok((consul.state = files.get(bodyFile))));
  api('POST /v1/operator/keyring', ({ body }) => ok(consul.gossipKeys.add(JSON.parse(body).Key)));
  api('DELETE /v1/operator/keyring', ({ body }) => ok(consul.gossipKeys.delete(JSON.parse(body).Key)));
  api('GET /v1/operator/keyring', () =>
    ok([{ Keys: Object.fromEntries([...consul.gossipKeys].map((key) => [key, 1])) }]),
  );
  return consul;
}
