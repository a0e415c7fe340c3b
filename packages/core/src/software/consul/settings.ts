import * as z from 'zod';
import type { Problem } from '../../errors.ts';
import { boolean, label, section, versionText } from '../../model/fields/scalars.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { checkRemote } from '../hashicorp/joining/check.ts';
import { consulRemote } from '../hashicorp/joining/fields.ts';
import { remoteOf } from '../hashicorp/joining/remote.ts';
import type { TokenFile } from '../hashicorp/token-field.ts';
import { checkTokenFiles } from '../hashicorp/token-file.ts';
import { checkExtraConfig, extraConfig, managed } from '../kit/extra-config.ts';
import { groupsWhere } from '../kit/groups.ts';
import { checkVersion } from '../kit/versions.ts';
import { CONSUL } from './agent.ts';
import { checkIntentions, intentionsField, type Intention } from './intention-fields.ts';
import { isConsulServer, runsConsul, usesConsul } from './roles.ts';

const fields = section({
  version: versionText.optional().describe("The release to install. Default: the stack's, pinned at creation."),
  datacenter: label(63).default('dc1').describe("The datacenter's name. With `join` it is that of the other side."),
  dns: boolean.default(true).describe('Makes `.consul` names resolve on nodes and in jobs, through systemd-resolved.'),
  intentions: intentionsField,
  config: extraConfig.describe("Further settings for every agent, under Consul's own keys."),
  join: consulRemote
    .optional()
    .describe('Makes the agents clients of an existing Consul. See [joining](../guides/joining.md).'),
  federation: consulRemote.optional().describe('Makes the servers a secondary datacenter of this primary.'),
});

export const consulSection = z
  .preprocess((value) => (boolean.safeParse(value).data === false ? false : value), z.union([fields, z.literal(false)]))
  .prefault({})
  .describe('Consul, for groups with a Consul or Nomad role. `false` runs Nomad alone.');

type Settings = z.output<typeof fields>;

declare module '../../model/spec.ts' {
  interface SoftwareSections {
    consul: Settings | false;
  }
  interface SoftwareGroupFields {
    consulToken?: TokenFile;
  }
}

const UNUSED: Settings = { datacenter: 'dc1', dns: false, config: {} };

export const consulSettings = (spec: ClusterSpec): Settings => spec.consul || UNUSED;

export const intentionsIn = (spec: ClusterSpec): Intention[] => consulSettings(spec).intentions ?? [];

const MANAGED = {
  ...managed('Set consul.datacenter instead.', ['datacenter', 'primary_datacenter', 'acl_datacenter']),
  ...managed('Give the group a mounted volume named `state` instead.', ['data_dir']),
  ...managed("Remove it: it follows from the groups' names and roles.", [
    ...['server', 'bootstrap', 'bootstrap_expect', 'node_name', 'node_id', 'domain', 'read_replica'],
    ...['retry_join', 'retry_max', 'start_join', 'non_voting_server', 'leave_on_terminate'],
  ]),
  ...managed('Remove it: security groups, certificates and health checks rely on these addresses.', [
    ...['bind_addr', 'client_addr', 'advertise_addr', 'advertise_addr_ipv4', 'serf_lan', 'addresses.https'],
    ...['addresses.dns', 'ports.http', 'ports.https', 'ports.dns', 'ports.server', 'ports.serf_lan', 'ports.grpc'],
    'ports.grpc_tls',
  ]),
  ...managed('Remove it: TLS, gossip encryption and ACLs are always on, with keys that Drover makes.', [
    ...['encrypt', 'encrypt_verify_incoming', 'encrypt_verify_outgoing', 'auto_encrypt', 'auto_config'],
    ...['acl.enabled', 'acl.default_policy', 'acl.down_policy', 'acl.tokens', 'acl_default_policy', 'acl_down_policy'],
    ...['acl_token', 'acl_agent_token', 'acl_master_token', 'acl_agent_master_token'],
    ...['verify_incoming_rpc', 'verify_incoming_https'],
    ...['', 'tls.defaults.', 'tls.https.', 'tls.internal_rpc.', 'tls.grpc.'].flatMap((block) =>
      [
        'ca_file',
        'ca_path',
        'cert_file',
        'key_file',
        'verify_incoming',
        'verify_outgoing',
        'verify_server_hostname',
      ].map((key) => block + key),
    ),
  ]),
};

const MANAGED_IN_FEDERATION = {
  ...MANAGED,
  ...managed('Remove it: it follows from consul.federation.', [
    ...['retry_join_wan', 'retry_max_wan', 'start_join_wan', 'ports.serf_wan', 'acl.enable_token_replication'],
  ]),
};

const checkUnused = (spec: ClusterSpec): Problem[] =>
  Object.entries(spec.groups).flatMap(([name, group]) =>
    [
      ...(group.roles.some((role) => role.startsWith('consul-')) ? ['roles'] : []),
      ...(CONSUL.tokenFile(group) ? ['consulToken'] : []),
    ].map((field) => ({
      path: ['groups', name, field],
      message: 'needs Consul, but the file says consul: false',
      hint: 'Remove one or the other.',
    })),
  );

export function checkConsul(spec: ClusterSpec): Problem[] {
  if (!usesConsul(spec)) return checkUnused(spec);
  const settings = consulSettings(spec);
  const problems = [
    ...checkVersion('consul', settings.version, '1.8.1'),
    ...checkExtraConfig('consul', settings.config, settings.federation ? MANAGED_IN_FEDERATION : MANAGED),
    ...checkRemote(CONSUL, spec),
    ...checkTokenFiles(CONSUL, spec),
    ...checkIntentions(intentionsIn(spec)),
  ];
  const [agents] = groupsWhere(spec, runsConsul);
  if (agents === undefined && intentionsIn(spec).length > 0) {
    const hint = 'Give a group a Consul or Nomad role, or remove them.';
    problems.push({ path: ['consul', 'intentions'], message: 'need Consul, which no group runs', hint });
  }
  if (agents !== undefined && !remoteOf(CONSUL, spec) && groupsWhere(spec, isConsulServer).length === 0) {
    problems.push({
      path: ['groups', agents, 'roles'],
      message: 'needs Consul servers, and no group has the role consul-server',
      hint: 'Add consul-server to the roles of a group with 1, 3 or 5 nodes, or set consul.join or consul: false.',
    });
  }
  return problems;
}
