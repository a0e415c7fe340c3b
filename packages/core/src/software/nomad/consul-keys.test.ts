import { expect, it } from 'vitest';
import { clusterOf, GROUPS } from '../kit/testing/cluster.ts';
import { keyRules } from './consul-keys.ts';

/** Judges as Consul does, by the longest prefix. */
function readable(namespaces: object, namespace: string, keys: string[], file = {}, earlier = {}) {
  const rules = keyRules(clusterOf({ nomad: { namespaces }, ...file }), earlier)[namespace];
  const longestFirst = Object.keys(rules).sort((a, b) => b.length - a.length);
  return keys.filter((key) => rules[longestFirst.find((prefix) => key.startsWith(prefix))]?.policy === 'read');
}

const KEYS = ['app/port', 'billing/card', 'billing-notes', 'shared/flag'];

it.each([
  ['every key while it is alone', {}, KEYS],
  ["no key under another namespace's name", { billing: {} }, ['app/port', 'billing-notes', 'shared/flag']],
  ['none that another namespace lists', { billing: { consulKeys: ['shared/'] } }, ['app/port', 'billing-notes']],
  ['its own beside a namespace that reads all', { ops: { consulKeys: [''] } }, KEYS],
  ['just what the file lists', { default: { consulKeys: ['billing/'] }, billing: {} }, ['billing/card']],
])('the default namespace reads %s', (_, namespaces, keys) => {
  expect(readable(namespaces, 'default', KEYS)).toEqual(keys);
});

it('a namespace that has left the file keeps its keys from the default one', () => {
  expect(readable({}, 'default', KEYS, {}, { billing: { consulKeys: ['shared/'] } })).toEqual([
    'app/port',
    'billing-notes',
  ]);
});

it('another namespace reads only the keys under its name', () => {
  expect(readable({ billing: {} }, 'billing', KEYS)).toEqual(['billing/card']);
});

it("in a joined Consul, the same holds under the cluster's name", () => {
  const file = {
    consul: { join: { cluster: 'core' } },
    groups: { ...GROUPS, server: { count: 1, roles: ['nomad-server'] } },
  };
  expect(readable({ billing: {} }, 'default', ['app', 'shop/app', 'shop/billing/card'], file)).toEqual(['shop/app']);
});
