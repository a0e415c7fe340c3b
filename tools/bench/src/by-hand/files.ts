import { randomBytes, randomUUID } from 'node:crypto';

export interface HandNode {
  readonly name: string;
  readonly role: 'server' | 'client';
  readonly instanceId: string;
  readonly ip: string;
  readonly tokens: { readonly consul: string; readonly nomad: string };
}

export interface HandCluster {
  readonly nodes: readonly HandNode[];
  readonly management: HandNode['tokens'];
  readonly gossip: HandNode['tokens'];
  /** By the file's name. */
  readonly pem: (name: string) => string;
}

export const newTokens = (): HandNode['tokens'] => ({ consul: randomUUID(), nomad: randomUUID() });
export const newKeys = (): HandNode['tokens'] => ({
  consul: randomBytes(32).toString('base64'),
  nomad: randomBytes(32).toString('base64'),
});

export const serverAddresses = ({ nodes }: HandCluster): string[] =>
  nodes.filter(({ role }) => role === 'server').map(({ ip }) => ip);

const TLS = { ca_file: '/etc/hand/ca.pem', cert_file: '/etc/hand/agent.pem', key_file: '/etc/hand/agent-key.pem' };

function consulConfig(cluster: HandCluster, { name, role, ip, tokens }: HandNode): object {
  const server = role === 'server';
  return {
    ...{ node_name: name, server, bind_addr: ip, data_dir: '/var/lib/consul', primary_datacenter: 'dc1' },
    ...{ ...TLS, verify_outgoing: true, verify_incoming_rpc: true, verify_server_hostname: true },
    ...(server && { bootstrap_expect: 3, addresses: { https: '0.0.0.0' } }),
    ports: { http: -1, https: 8501 },
    retry_join: serverAddresses(cluster).filter((other) => other !== ip),
    retry_interval: '200ms',
    performance: { raft_multiplier: 1 },
    encrypt: cluster.gossip.consul,
    acl: {
      enabled: true,
      default_policy: 'deny',
      // The client asks before its tokens exist, and would remember the refusal for 30 s.
      ...(!server && { token_ttl: '200ms' }),
      tokens: { agent: tokens.consul, ...(server && { master: cluster.management.consul }) },
    },
  };
}

function nomadConfig(cluster: HandCluster, { name, role, ip, tokens }: HandNode): object {
  const identity = { aud: ['consul.io'], ttl: '1h' };
  const consul = { address: '127.0.0.1:8501', ssl: true, ca_file: TLS.ca_file, token: tokens.nomad };
  const servers = serverAddresses(cluster).filter((other) => other !== ip);
  const server_join = { retry_join: servers, retry_interval: '200ms' };
  return {
    ...{ name, data_dir: '/var/lib/nomad', advertise: { http: ip, rpc: ip, serf: ip }, acl: { enabled: true } },
    tls: { http: true, rpc: true, ...TLS, verify_server_hostname: true },
    ...(role === 'server'
      ? {
          server: { enabled: true, bootstrap_expect: 3, encrypt: cluster.gossip.nomad, server_join },
          consul: { ...consul, service_identity: identity, task_identity: identity },
        }
      : { client: { enabled: true, servers }, consul }),
  };
}

/** Each file's ending is the kind of object. */
function aclObjects({ nodes, pem }: HandCluster): Record<string, object> {
  const all = (policy: string): object => ({ '': { policy } });
  const policy = (Name: string, rules: object): object => ({ Name, Rules: JSON.stringify(rules) });
  const tokens = nodes.flatMap(({ name, tokens: { consul, nomad } }): [string, object][] => {
    const NodeIdentities = [{ NodeName: name, Datacenter: 'dc1' }];
    return [
      [`${name}-consul.token`, { SecretID: consul, NodeIdentities }],
      [`${name}-nomad.token`, { SecretID: nomad, NodeIdentities, Policies: [{ Name: 'nomad' }] }],
    ];
  });
  const AuthMethod = 'nomad-workloads';
  const rule = (BindType: string, BindName: string, Selector: string) => ({ AuthMethod, BindType, BindName, Selector });
  return {
    'nomad.policy': policy('nomad', {
      agent_prefix: all('read'),
      node_prefix: all('read'),
      service_prefix: all('write'),
    }),
    'tasks.policy': policy('tasks', { key_prefix: all('read'), service_prefix: all('read') }),
    'tasks.role': { Name: 'tasks', Policies: [{ Name: 'tasks' }] },
    ...Object.fromEntries(tokens),
    'nomad.auth-method': {
      Name: AuthMethod,
      Type: 'jwt',
      Config: {
        JWKSURL: 'https://localhost:4646/.well-known/jwks.json',
        JWKSCACert: pem('ca.pem'),
        JWTSupportedAlgs: ['RS256'],
        BoundAudiences: ['consul.io'],
        ClaimMappings: { nomad_service: 'nomad_service' },
      },
    },
    'services.binding-rule': rule('service', '${value.nomad_service}', '"nomad_service" in value'),
    'tasks.binding-rule': rule('role', 'tasks', '"nomad_service" not in value'),
  };
}

/** A node's files, by path. */
export function filesOf(cluster: HandCluster, node: HandNode): Record<string, string> {
  const acls = Object.entries(node === cluster.nodes[0] ? aclObjects(cluster) : {});
  return {
    [TLS.ca_file]: cluster.pem('ca.pem'),
    [TLS.cert_file]: cluster.pem(`${node.role}.pem`),
    [TLS.key_file]: cluster.pem(`${node.role}-key.pem`),
    '/etc/consul.d/hand.json': JSON.stringify(consulConfig(cluster, node)),
    '/etc/nomad.d/hand.json': JSON.stringify(nomadConfig(cluster, node)),
    '/etc/systemd/resolved.conf.d/consul.conf': '[Resolve]\nDNS=127.0.0.1:8600\nDomains=~consul\n',
    ...Object.fromEntries(acls.map(([name, body]) => [`/etc/hand/acl/${name}`, JSON.stringify(body)])),
  };
}
