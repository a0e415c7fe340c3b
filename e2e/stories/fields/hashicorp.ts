import { later, refused, sends, someCertificate, under } from './samples.ts';

const job = (id: string) =>
  `variable "tag" {\n default = "a"\n}\njob "${id}" {\n group "g" {\n task "t" {\n driver = "docker"\n meta {\n tag = var.tag\n }\n }\n }\n}`;
const state = { size: 5, mount: '/state' };

const file = {
  access: {
    roles: { dev: { vault: 'path "a" { capabilities = ["read"] }' } },
    oidc: {
      issuer: 'https://a.example.com',
      clientId: 'a',
      clientSecret: { parameter: '/shop/sso-a' },
      groups: { a: 'dev' },
    },
  },
  consul: { intentions: [{ source: 'web', destination: 'api' }] },
  nomad: {
    namespaces: { team: {} },
    nodePools: { fast: {} },
    jobs: [{ content: job('web') }],
    csi: { ebs: { volumes: { data: { size: 5 } } } },
  },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'vault-server'], volumes: { state } },
    client: {
      count: 1,
      roles: ['nomad-client'],
      volumes: { a: { size: 1, mount: '/a' }, b: { size: 1, mount: '/b' } },
      consulToken: { policy: 'node_prefix "" { policy = "read" }' },
      nomadToken: { policy: 'node { policy = "read" }' },
    },
  },
};

const FIXED = 'can change only in size';
const CORE = { cluster: 'core' };

const CSI = {
  ...under('volumes[data]', {
    size: sends(6, String(6 * 2 ** 30)),
    type: refused('gp2', FIXED),
    iops: refused(3001, FIXED),
    throughput: refused(126, FIXED),
    kmsKeyId: refused('arn:aws:kms:us-east-1:123456789012:key/other', `${FIXED}|kmsKeyId`),
    filesystem: refused('xfs', FIXED),
    zone: refused('us-east-1c', 'cannot leave'),
    namespace: sends('team', 'volume/csi/data/create\\S*namespace=team'),
    backup: later(true),
    retain: later(false),
  }),
  mountDir: sends('/plugin'),
  image: sends('registry.example.com/ebs'),
  version: sends('v1.65.0'),
  datacenters: sends(['dc1', 'dc9'], 'dc9'),
  ...Object.fromEntries(
    ['controller', 'node'].flatMap((mode, at) => [
      [`${mode}.cpu`, sends(171 + at)],
      [`${mode}.memory`, sends(371 + at)],
      [`${mode}.jobName`, sends(`my-${mode}`)],
    ]),
  ),
  pluginId: sends('other-ebs'),
  allowOnServers: later(true),
  detach: later(true),
  healthTimeout: later(200),
  policyOverride: later(true),
  deregisterOnDestroy: later(false),
  deregisterOnIdChange: later(false),
};

const token = (program: string, policy: string) =>
  under(`${program}Token`, {
    policy: sends(policy, `${policy.split(' ')[0]} .{0,30}write`),
    path: sends(`/etc/app/${program}.token`),
    owner: sends('ubuntu', `${program}.token \\S+ ubuntu`),
  });

const ACCESS = {
  ...under('roles[dev]', {
    nomad: sends('agent { policy = "write" }', 'agent .{0,30}write'),
    consul: sends('event_prefix "" { policy = "read" }', 'event_prefix'),
    vault: sends('path "of-dev/*" { capabilities = ["read"] }', 'of-dev'),
    maxLifetime: sends('3h', '10800s'),
  }),
  ...under('oidc', {
    issuer: sends('https://b.example.com'),
    clientId: sends('other-client'),
    clientSecret: sends({ parameter: '/shop/sso-b' }, 'secret-of-b'),
    ca: sends(await someCertificate(), 'DiscoveryCaPem\\W+BEGIN'),
    scopes: sends(['profile']),
    userClaim: sends('preferred_username'),
    groupsClaim: sends('teams'),
    groups: sends({ builders: ['dev'] }, 'builders'),
    redirectUris: sends(['https://nomad.example.com/ui/settings/tokens']),
  }),
};

const samples = {
  loadBalancer: sends('internal', 'CreateLoadBalancer'),
  'metrics.groups': sends(['client'], 'prometheus_metrics'),
  'metrics.cidrs': sends(['10.77.0.0/24'], '10.77.0.0/24'),
  'logs.keepDays': sends(7, 'retentionInDays":7[^]*drover-cloudwatch-agent install'),
  'logs.retain': later(false),
  ...under('consul', {
    version: refused('1.8.5', 'is older than'),
    datacenter: refused('other', 'cannot join those that run'),
    dns: sends(false, '^(?![^]*zz-consul)[^]*RunInstances'),
    'intentions.0.source': sends('cart', '"SourceName":"cart"'),
    'intentions.0.destination': sends('stock', '"DestinationName":"stock"'),
    'intentions.0.action': sends('deny', '"Action":"deny"'),
    config: sends({ log_level: 'trace' }, 'trace'),
    join: refused(CORE, 'join'),
    federation: refused(CORE, 'federation'),
  }),
  ...under('vault', { version: refused('1.18.0', 'is older than'), config: sends({ log_level: 'warn' }, 'warn') }),
  ...under('nomad.csi.ebs', CSI),
  ...under('nomad', {
    version: refused('1.10.0', 'is older than'),
    region: refused('other', 'cannot join those that run'),
    join: refused(CORE, 'join'),
    federation: refused(CORE, 'federation'),
    'dynamicPorts.from': sends(21_000, 'min_dynamic_port\\W+21000'),
    'dynamicPorts.to': sends(31_000, 'max_dynamic_port\\W+31000'),
    cni: sends(false, '^(?![^]*cni_path)[^]*min_dynamic_port'),
    'ecr.repositories': sends(['arn:aws:ecr:us-east-2:210987654321:repository/base'], '210987654321.dkr.ecr.us-east-2'),
    'registries[ghcr.io].username': sends('ci', btoa('ci:first'), {
      'nomad.registries[ghcr.io].password': { parameter: '/shop/first' },
    }),
    'registries[ghcr.io].password': sends({ parameter: '/shop/second' }, btoa('ci:second')),
    drainTimeout: later(60),
    config: sends({ log_level: 'TRACE' }, 'TRACE'),
    'namespaces[team].description': sends('Of the team'),
    'namespaces[team].meta': sends({ owner: 'alice' }, 'alice'),
    'namespaces[team].consulKeys': sends(['shared/']),
    'nodePools[fast].description': sends('Fast ones'),
    'nodePools[fast].meta': sends({ owner: 'bob' }, 'bob'),
    'jobs.0.content': sends(job('other'), 'job/other|"ID":"other"'),
    'jobs.0.vars': sends({ tag: 'purple' }, 'purple'),
    'jobs.0.namespace': sends('team', '"Namespace":"team"'),
    'jobs.0.source': later('web.hcl'),
    'jobs.0.detach': later(true),
    datacenter: sends('dc9', '"datacenter": ?"dc9"'),
  }),
  ...under('groups[client]', {
    roles: refused(['nomad-client', 'nomad-server'], 'cannot change on nodes that serve', {
      'groups[client].count': 2,
    }),
    nodeClass: sends('large-class'),
    meta: sends({ rack: 'r17' }, 'r17'),
    hostVolumes: sends(['b'], '"host_volume":\\W+b"'),
    ...token('consul', 'key_prefix "" { policy = "write" }'),
    ...token('nomad', 'node { policy = "write" }'),
    datacenter: sends('dc1', '"datacenter": ?"dc1"'),
    nodePool: sends('fast', 'node_pool\\W+fast'),
  }),
  ...under('access', ACCESS),
};

/** Consul, Nomad and Vault, with a job and a CSI volume. */
export function hashicorp({ parameters }) {
  for (const name of ['a', 'b']) parameters.values.set(`/shop/sso-${name}`, `secret-of-${name}`);
  for (const password of ['first', 'second']) parameters.values.set(`/shop/${password}`, password);
  return { file, samples };
}
