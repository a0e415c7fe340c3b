import { isDeepStrictEqual } from 'node:util';
import type { Problem } from '../../errors.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { CONSUL } from '../consul/agent.ts';
import { checkRemote } from '../hashicorp/joining/check.ts';
import { remoteOf } from '../hashicorp/joining/remote.ts';
import { checkTokenFiles, tokenPath } from '../hashicorp/token-file.ts';
import { checkExtraConfig, managed } from '../kit/extra-config.ts';
import { groupsWhere } from '../kit/groups.ts';
import { checkVersion } from '../kit/versions.ts';
import { NOMAD } from './agent.ts';
import { isGuest } from './consul-access.ts';
import { checkEbs } from './csi/check.ts';
import { checkImages } from './images/check.ts';
import { checkJobs } from './jobs/source.ts';
import { isNomadClient, isNomadServer } from './roles.ts';
import { clientFields } from './settings.ts';

const AGENT_PORTS = [4646, 4647, 4648, 8300, 8301, 8302, 8501, 8503, 8600];

const MANAGED = {
  ...managed('Set nomad.region instead.', ['region', 'server.authoritative_region']),
  ...managed("Set nomad.datacenter, or a group's datacenter, instead.", ['datacenter']),
  ...managed('Set nodeClass or nodePool on the group instead.', ['client.node_class', 'client.node_pool']),
  ...managed('Set nomad.dynamicPorts instead.', ['client.min_dynamic_port', 'client.max_dynamic_port']),
  ...managed('Give the group a mounted volume named `state` instead.', [
    'data_dir',
    'server.data_dir',
    'client.state_dir',
  ]),
  ...managed("Remove it: it follows from the groups' names and roles.", [
    'leave_on_terminate',
    'leave_on_interrupt',
    ...['name', 'server.enabled', 'server.bootstrap_expect', 'server.server_join', 'server.retry_join'],
    ...['server.start_join', 'server.non_voting_server', 'client.enabled', 'client.servers', 'client.server_join'],
  ]),
  ...managed('Remove it: security groups, certificates and health checks rely on these addresses.', [
    ...['bind_addr', 'addresses', 'advertise', 'ports', 'consul.address', 'consul.grpc_address', 'consul.name'],
  ]),
  ...managed('Remove it: TLS, gossip encryption and ACLs are always on, with keys that Drover makes.', [
    ...['acl.enabled', 'server.encrypt', 'tls.http', 'tls.rpc', 'tls.ca_file', 'tls.cert_file', 'tls.key_file'],
    ...['tls.verify_server_hostname', 'tls.verify_https_client', 'tls.rpc_upgrade_mode', 'consul.token', 'consul.ssl'],
    ...['consul.verify_ssl', 'consul.ca_file', 'consul.grpc_ca_file', 'consul.service_identity.aud'],
    ...['consul.task_identity.aud', 'consul.service_auth_method', 'consul.task_auth_method'],
  ]),
};

const MANAGED_WITH_CSI = {
  ...MANAGED,
  ...managed('Remove it: the CSI node plugin needs privileged containers.', ['plugin.docker.config.allow_privileged']),
};

const MANAGED_IN_GUESTS = managed('Remove it: it follows from `join` or `federation`.', [
  ...['acl.replication_token', 'consul.server_auto_join', 'consul.client_auto_join', 'consul.server_service_name'],
  'server.root_key_rotation_threshold',
]);

function checkGroups(spec: ClusterSpec): Problem[] {
  const clients = Object.values(spec.groups).filter(isNomadClient);
  const problems: Problem[] = [];
  for (const [name, group] of Object.entries(spec.groups)) {
    const add = (path: (string | number)[], message: string, hint: string): number =>
      problems.push({ path: ['groups', name, ...path], message, hint });
    const [consulFile, nomadFile] = [CONSUL.tokenFile(group), NOMAD.tokenFile(group)];
    if (consulFile && nomadFile && tokenPath(CONSUL, consulFile) === tokenPath(NOMAD, nomadFile)) {
      add(['nomadToken', 'path'], "is also the path of the group's consulToken", 'Give each token a file of its own.');
    }
    if (isNomadClient(group)) {
      for (const [index, volume] of (group.hostVolumes ?? []).entries()) {
        if (volume === 'state') {
          add(['hostVolumes', index], "would show the agents' keys to jobs", 'Give jobs a volume of their own.');
        } else if (group.volumes[volume]?.mount === undefined) {
          add(
            ['hostVolumes', index],
            `"${volume}" is not a mounted volume of this group`,
            'Name one that has `mount`.',
          );
        }
      }
      continue;
    }
    for (const field of Object.keys(clientFields) as (keyof typeof clientFields)[]) {
      if (group[field] === undefined || (field === 'datacenter' && isNomadServer(group))) continue;
      // A value that clients have too probably comes from `defaults`, which is meant to reach every group.
      if (clients.some((client) => isDeepStrictEqual(client[field], group[field]))) continue;
      add([field], 'applies only to Nomad clients', 'Give the group the role nomad-client, or remove the field.');
    }
  }
  return problems;
}

function checkServers(spec: ClusterSpec): Problem[] {
  if (groupsWhere(spec, isNomadServer).length > 0 || remoteOf(NOMAD, spec)) return [];
  const { jobs, namespaces, nodePools } = spec.nomad;
  const declared = Object.entries({ jobs, namespaces, nodePools }).filter(([, items]) => Object.keys(items).length > 0);
  const paths = [
    ...groupsWhere(spec, isNomadClient).map((name) => ['groups', name, 'roles']),
    ...declared.map(([field]) => ['nomad', field]),
  ];
  return paths.map((path) => ({
    path,
    message: 'needs Nomad servers, and no group has the role nomad-server',
    hint: 'Add nomad-server to the roles of a group with 1, 3 or 5 nodes, or set nomad.join.',
  }));
}

export function checkNomad(spec: ClusterSpec): Problem[] {
  const { version, config, csi, dynamicPorts, nodePools } = spec.nomad;
  const problems = [
    ...checkVersion('nomad', version, '1.7.0'),
    ...checkExtraConfig('nomad', config, {
      ...(csi.ebs ? MANAGED_WITH_CSI : MANAGED),
      ...(isGuest(spec) && MANAGED_IN_GUESTS),
    }),
    ...checkRemote(NOMAD, spec),
    ...checkTokenFiles(NOMAD, spec),
    ...checkServers(spec),
    ...checkGroups(spec),
    ...checkEbs(spec),
    ...checkImages(spec),
    ...checkJobs(spec),
  ];
  const taken = AGENT_PORTS.find((port) => port >= dynamicPorts.from && port <= dynamicPorts.to);
  if (taken !== undefined) {
    const message = `includes ${taken}, on which an agent listens`;
    problems.push({ path: ['nomad', 'dynamicPorts'], message, hint: 'Choose a range above 8600.' });
  }
  if (Object.hasOwn(nodePools, 'default')) {
    const message = 'is built into Nomad and cannot be changed';
    problems.push({ path: ['nomad', 'nodePools', 'default'], message, hint: 'Remove it, or choose another name.' });
  }
  return problems;
}
