import { fail, type Backend } from './backend.ts';

export function kms({ clock, page, settings }: Backend) {
  const keys = new Map();
  /** Key ids by alias. */
  const aliases = new Map<string, string>();
  /** These are in another region, where `addKey` makes each a key. */
  const replicas = [];
  const keyOf = (id: string) =>
    keys.get(aliases.get(id) ?? id.replace(/^arn:.*:key\//, '')) ?? fail('NotFoundException');
  const enabled = (id: string) => (keyOf(id).KeyState === 'Enabled' ? keyOf(id) : fail('KMSInvalidStateException'));
  const list = (input, name: string, items) => page(input, name, items, 'Marker', 'NextMarker');

  /** `fields` may be a request to create a key, or any of its metadata. */
  function addKey(fields = {}) {
    const KeyId = fields.KeyId ?? `key-${keys.size + 1}`;
    const key = {
      ...{ KeyId, Arn: `arn:aws:kms:${settings.region}:${settings.account}:key/${KeyId}`, Tags: [] },
      ...{ KeyState: 'Enabled', KeySpec: 'SYMMETRIC_DEFAULT', KeyManager: 'CUSTOMER' },
      ...{ CreationDate: new Date(clock.now()), ...fields },
    };
    keys.set(KeyId, key);
    return key;
  }

  const calls = {
    CreateKey: (input) => ({ KeyMetadata: addKey(input) }),
    DescribeKey: ({ KeyId }) => ({ KeyMetadata: keyOf(KeyId) }),
    ListKeys: (input) => list(input, 'Keys', [...keys.values()]),
    ListResourceTags: ({ KeyId }) => ({ Tags: keyOf(KeyId).Tags }),
    EnableKeyRotation: ({ KeyId }) => void (enabled(KeyId).rotates = true),
    GetKeyPolicy: ({ KeyId }) => ({ Policy: keyOf(KeyId).Policy }),
    PutKeyPolicy: ({ KeyId, Policy }) => void (keyOf(KeyId).Policy = Policy),
    ScheduleKeyDeletion: ({ KeyId }) => void (enabled(KeyId).KeyState = 'PendingDeletion'),
    ReplicateKey({ KeyId, ReplicaRegion: Region, Policy, Tags }) {
      const key = enabled(KeyId).MultiRegion ? keyOf(KeyId) : fail('UnsupportedOperationException');
      const { ReplicaKeys } = (key.MultiRegionConfiguration ??= { ReplicaKeys: [] });
      if (ReplicaKeys.some((one) => one.Region === Region)) fail('AlreadyExistsException');
      ReplicaKeys.push({ Region });
      replicas.push({ KeyId: key.KeyId, MultiRegion: true, Policy, Tags });
    },

    CreateAlias({ AliasName, TargetKeyId }) {
      if (aliases.has(AliasName)) fail('AlreadyExistsException');
      aliases.set(AliasName, enabled(TargetKeyId).KeyId);
    },
    ListAliases(input) {
      const described = [...aliases].map(([AliasName, TargetKeyId]) => ({ AliasName, TargetKeyId }));
      return list(input, 'Aliases', described);
    },
    DeleteAlias: ({ AliasName }) => (aliases.delete(AliasName) ? {} : fail('NotFoundException')),
  };
  const usable = () => [...keys.keys()].filter((id) => keyOf(id).KeyState === 'Enabled');
  return { calls, keys, aliases, replicas, addKey, usable };
}
