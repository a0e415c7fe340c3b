import type { Cluster } from '../../model/cluster.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { CONSUL } from '../consul/agent.ts';
import { hasJoined } from '../hashicorp/joining/remote.ts';
import type { Permission } from '../kit/access.ts';
import type { Ledger } from './ledger.ts';

/** Consul's rules by key prefix. The longest prefix that matches a key decides. */
export type KeyRules = Record<string, { readonly policy: 'read' | 'deny' }>;

const rules = (policy: 'read' | 'deny', prefixes: readonly string[]): KeyRules =>
  Object.fromEntries(prefixes.map((prefix) => [prefix, { policy }]));

/**
 * Says, by namespace, which keys its tasks may read. Unless the file lists them, `default` gets those that belong to no
 * other namespace. That includes the `earlier` ones which have left the file, as they stay in Nomad.
 */
export function keyRules({ name: cluster, spec }: Cluster, earlier: Ledger['namespaces']): Record<string, KeyRules> {
  // In a joined Consul, the keys outside the cluster's name belong to other people.
  const root = hasJoined(CONSUL, spec) ? `${cluster}/` : '';
  const own = spec.nomad.namespaces['default'];
  const others = Object.entries({ ...earlier, ...spec.nomad.namespaces }).filter(([name]) => name !== 'default');
  const theirs = others.map(([name, { consulKeys }]) => {
    const home = `${root}${name}/`;
    return { name, home, readable: consulKeys ?? [home] };
  });
  // A namespace that may read every key does not thereby own them all.
  const taken = theirs.flatMap(({ home, readable }) => [home, ...readable]).filter((key) => !root.startsWith(key));
  const declared = theirs.filter(({ name }) => Object.hasOwn(spec.nomad.namespaces, name));
  return {
    default: own?.consulKeys ? rules('read', own.consulKeys) : { ...rules('read', [root]), ...rules('deny', taken) },
    ...Object.fromEntries(declared.map(({ name, readable }) => [name, rules('read', readable)])),
  };
}

/** Lists the file's `consulKeys`. A list for `default` also keeps that namespace from the keys that it would otherwise read. */
export const keyPermissions = ({ nomad }: ClusterSpec): Permission[] =>
  Object.entries(nomad.namespaces).flatMap(([name, { consulKeys }]) => {
    const about = { kind: 'Consul keys', name: `namespace ${name}` };
    const reads = (consulKeys ?? []).map((prefix) => ({ ...about, detail: `reads ${prefix}*`, allows: true }));
    return name === 'default' && consulKeys
      ? [...reads, { ...about, detail: 'reads no others', allows: false }]
      : reads;
  });
