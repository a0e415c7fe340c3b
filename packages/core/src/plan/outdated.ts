import { same } from '../digest.ts';
import { required } from '../errors.ts';
import type { ClusterSpec, GroupSpec } from '../spec/cluster.ts';
import type { NodeRecord } from '../state/records.ts';
import { groupIn } from './wanted.ts';

/** What only a launch or a first boot can bring about. */
const FIXED_AT_LAUNCH = [
  'roles',
  'image',
  'spot',
  'rootVolume',
  'publicIp',
  'keyName',
  'sshPublicKey',
  'ssm',
  'cloudInit',
] as const satisfies readonly (keyof GroupSpec)[];

function launchInputs(spec: ClusterSpec, node: NodeRecord): Record<string, unknown> {
  const group = groupIn(spec, node.group);
  const { network } = spec;
  return {
    ...Object.fromEntries(FIXED_AT_LAUNCH.map((field) => [field, group[field]])),
    vpc: group.vpc ?? network.create?.cidr ?? network.vpc ?? 'default',
    privateIps: group.privateIps?.[node.index - 1],
    ...(group.cloudInit !== 'none' && {
      'network.proxy': [network.proxy, network.noProxy],
      'network.trustedCas': network.trustedCas,
    }),
  };
}

/**
 * Why a node's instance no longer fits the file, if it does not. Judged on what the user wrote, never on rendered
 * bytes, so that a new version of Drover replaces nothing.
 */
export function whyOutdated(
  node: NodeRecord,
  wanted: ClusterSpec,
  specs: ReadonlyMap<string, ClusterSpec>,
): string | undefined {
  if (!node.instanceId) return undefined;
  if (node.broken) return node.broken;
  const launched = required(specs.get(node.launchedWith ?? ''), `the spec that ${node.name} was launched with`);
  const [before, after] = [launchInputs(launched, node), launchInputs(wanted, node)];
  const changed = Object.keys(after).filter((field) => !same(before[field], after[field]));
  if (!groupIn(wanted, node.group).instanceType.includes(node.instanceType ?? '')) changed.push('instanceType');
  return changed.length > 0 ? `${changed.join(', ')} changed` : undefined;
}
