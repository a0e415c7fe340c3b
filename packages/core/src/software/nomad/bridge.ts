import { required } from '../../errors.ts';
import { overlap } from '../../model/addresses.ts';
import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { isMap } from '../../model/fields/scalars.ts';
import type { Architecture } from '../../model/pins.ts';
import type { ClusterSpec, GroupSpec } from '../../model/spec.ts';
import { intentionsIn } from '../consul/settings.ts';
import type { InnerBlock } from '../kit/aws-needs.ts';
import type { Config } from '../kit/extra-config.ts';
import type { Addon } from '../kit/release.ts';
import { hasRevision, type Revision } from '../kit/revisions.ts';
import { isNomadClient } from './roles.ts';

/** This matches a job in HCL or JSON. A job that hides the mode in a variable needs `--update-nodes`. */
const BRIDGE_MODE = /\bmode"?\s*[=:]\s*"bridge"/i;

export const BRIDGE: Revision = {
  name: 'bridge',
  gives: 'bridge networking and a reserve of memory and CPU',
  appliesTo: isNomadClient,
  isNeededBy: (spec) =>
    intentionsIn(spec).length > 0 || spec.nomad.jobs.some(({ content }) => BRIDGE_MODE.test(content)),
};

const CNI_SITE = 'https://github.com/containernetworking/plugins/releases/download';
const CNI_PATH = '/opt/cni/bin';

const CNI_CHECKSUMS: Readonly<Record<string, Readonly<Record<Architecture, string>>>> = {
  '1.6.2': {
    amd64: 'b8e811578fb66023f90d2e238d80cec3bdfca4b44049af74c374d4fae0f9c090',
    arm64: '01e0e22acc7f7004e4588c1fe1871cc86d7ab562cd858e1761c4641d89ebfaa4',
  },
};

/** The makers sign nothing, so their archive is held to a known checksum. A mirror may serve a build of its own. */
export const CNI: Addon = {
  name: 'cni',
  version: '1.6.2',
  isUsedOn: (group, cluster) =>
    isNomadClient(group) && cluster.spec.nomad.cni !== false && hasRevision(cluster, BRIDGE.name),
  locate(version, architecture, mirrors) {
    const mirror = mirrors?.['cni'];
    const url = `${mirror ?? CNI_SITE}/v${version}/cni-plugins-linux-${architecture}-v${version}.tgz`;
    const sha256 = mirror ? undefined : CNI_CHECKSUMS[version]?.[architecture];
    return sha256 ? { url, sha256 } : { url, checksums: `${url}.sha256` };
  },
};

const SYSCTL_FILE = '/etc/sysctl.d/60-drover-bridge.conf';

/** Without the last two, a job cannot reach a mapped port of another job on the same bridge. */
const SYSCTLS = ['net.ipv4.ip_forward', 'net.bridge.bridge-nf-call-iptables', 'net.bridge.bridge-nf-call-ip6tables'];

export function installBridge(cluster: Cluster, node: Member): Action[] {
  if (!CNI.isUsedOn(node.spec, cluster)) return [];
  const { version, archives } = required(cluster.pins.addons?.[CNI.name], 'the pinned CNI plugins');
  const archive = required(archives[node.architecture], `the CNI plugins for ${node.architecture}`);
  return [
    { do: 'release', program: `${CNI_PATH}/bridge`, version, ...archive },
    { do: 'file', path: '/etc/modules-load.d/drover-bridge.conf', content: 'br_netfilter\n', mode: '0644' },
    // A kernel that has the module built in may have no modprobe. If the module is really missing, sysctl fails.
    { do: 'exec', argv: ['modprobe', 'br_netfilter'], seconds: 30, mayFail: true },
    { do: 'file', path: SYSCTL_FILE, content: SYSCTLS.map((key) => `${key} = 1\n`).join(''), mode: '0644' },
    { do: 'exec', argv: ['sysctl', `--load=${SYSCTL_FILE}`], seconds: 10 },
  ];
}

/**
 * A bridge hides its own addresses from its node, so it leaves its usual block if one of the cluster's VPCs overlaps
 * that. AWS lets no VPC have blocks from two of the private ranges, so the second choice is from another one.
 */
function movedBlock({ pins }: Cluster, choices: readonly [usual: string, ...string[]]): string | undefined {
  const taken = Object.values(pins.placements).flatMap(({ vpcBlocks = [] }) => vpcBlocks);
  const free = choices.find((choice) => !taken.some((block) => overlap(block, choice)));
  return free === choices[0] ? undefined : free;
}

/** Gives Docker's `bip`, which is the bridge's own address, unless Docker's default will do. */
export const dockerBridge = (cluster: Cluster): string | undefined =>
  movedBlock(cluster, ['172.17.0.1/16', '192.168.208.1/20', '198.18.0.1/20']);

/** Lists the block that the file itself gives the bridge, so that one which hides the VPC is refused. */
export function chosenBridgeBlock(spec: ClusterSpec, group: GroupSpec): InnerBlock[] {
  const { client } = spec.nomad.config;
  const cidr = isMap(client) ? client['bridge_network_subnet'] : undefined;
  if (typeof cidr !== 'string' || !isNomadClient(group)) return [];
  return [
    { cidr, use: "Nomad's bridge", hint: 'Remove client.bridge_network_subnet from nomad.config, or change it.' },
  ];
}

/** Gives the settings for a client's `client` block. */
export function bridgeConfig(cluster: Cluster, node: Member): Config {
  if (!CNI.isUsedOn(node.spec, cluster)) return {};
  const subnet = movedBlock(cluster, ['172.26.64.0/20', '192.168.224.0/20', '198.18.16.0/20']);
  // Without hairpin mode, a job hangs whenever the name of its own service leads back to it.
  return { cni_path: CNI_PATH, bridge_network_subnet: subnet, bridge_network_hairpin_mode: true };
}
