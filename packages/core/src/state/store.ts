import { openStoredSpec } from '../cluster-file/parse.ts';
import { digest } from '../digest.ts';
import { required } from '../errors.ts';
import type { OperationRecord } from '../model/operations.ts';
import type { Pins } from '../model/pins.ts';
import { isStateVolume, type ClusterRecord, type KeptVolume } from '../model/records.ts';
import type { Listing, ReleasedCluster } from '../model/release.ts';
import type { ClusterSpec } from '../model/spec.ts';
import type { Bucket } from './bucket.ts';
import { Inventory } from './inventory.ts';
import { KEY, OBJECT, PARTITION } from './keys.ts';
import type { Stored, Table } from './table.ts';

export const NO_PINS: Pins = { placements: {}, releases: {}, networks: {} };

/** All of Drover's state but for its secrets. */
export class Store {
  readonly table: Table;
  readonly #bucket: Bucket;
  /** Each step asks for the same few specs, and a hash never changes its meaning. */
  readonly #specs = new Map<string, ClusterSpec>();

  constructor(table: Table, bucket: Bucket) {
    this.table = table;
    this.#bucket = bucket;
  }

  cluster(name: string): Promise<Stored<ClusterRecord> | undefined> {
    return this.table.get(KEY.cluster(name));
  }

  operation(cluster: string, id: string): Promise<Stored<OperationRecord> | undefined> {
    return this.table.get(KEY.operation(cluster, id));
  }

  async inventory(clusterId: string): Promise<Inventory> {
    return new Inventory(this.table, clusterId, await this.table.list(PARTITION.inventory(clusterId)));
  }

  async keptVolumes(): Promise<KeptVolume[]> {
    return (await this.table.list<KeptVolume>(PARTITION.kept)).map(({ data }) => data);
  }

  async spec(hash: string): Promise<ClusterSpec> {
    const known = this.#specs.get(hash);
    if (known) return known;
    const spec = openStoredSpec(required(await this.#bucket.get(OBJECT.spec(hash)), `the stored spec ${hash}`));
    if (this.#specs.size >= 8) this.#specs.clear();
    this.#specs.set(hash, spec);
    return spec;
  }

  async specs(hashes: readonly (string | undefined)[]): Promise<Map<string, ClusterSpec>> {
    const distinct = [...new Set(hashes)].filter((hash) => hash !== undefined);
    return new Map(await Promise.all(distinct.map(async (hash) => [hash, await this.spec(hash)] as const)));
  }

  async saveSpec(spec: ClusterSpec): Promise<void> {
    await this.#bucket.put(OBJECT.spec(digest(spec)), spec);
  }

  async pins(clusterId: string): Promise<Pins> {
    return (await this.#bucket.get<Pins>(OBJECT.pins(clusterId))) ?? NO_PINS;
  }

  async savePins(clusterId: string, pins: Pins): Promise<void> {
    await this.#bucket.put(OBJECT.pins(clusterId), pins);
  }

  /** Undefined unless this cluster has been given up. */
  async released({ cluster, clusterId }: { cluster: string; clusterId: string }): Promise<ReleasedCluster | undefined> {
    return (await this.table.get<ReleasedCluster>(KEY.released(cluster, clusterId)))?.data;
  }

  listing(clusterId: string): Promise<Listing | undefined> {
    return this.#bucket.get<Listing>(OBJECT.listing(clusterId));
  }

  async saveListing(clusterId: string, listing: Listing): Promise<void> {
    await this.#bucket.put(OBJECT.listing(clusterId), listing);
  }

  removeBackupFile(name: string): Promise<void> {
    return this.#bucket.remove(`backups/${name}`);
  }

  /** Whether a kept state volume or a backup, other than the one with the id `except`, would be useless without a cluster's secrets. */
  async needsSecrets(
    { cluster, clusterId }: { cluster: string; clusterId: string },
    except?: string,
  ): Promise<boolean> {
    const backups = await this.table.list<{ id: string; clusterId: string }>(PARTITION.backups, {
      prefix: `${cluster}#`,
    });
    const states = (await this.keptVolumes()).filter((one) => isStateVolume(one) && one.volumeId !== except);
    // Removing the secrets would take the key that a released Vault still unseals with.
    if (await this.released({ cluster, clusterId })) return true;
    return [...backups.map(({ data }) => data).filter(({ id }) => id !== except), ...states].some(
      (one) => one.clusterId === clusterId,
    );
  }

  /** Removes all that is stored under a cluster's id. */
  async forget(clusterId: string): Promise<void> {
    const partitions = [PARTITION.inventory(clusterId), KEY.software(clusterId, '', '').pk];
    const items = await Promise.all(partitions.map((pk) => this.table.list(pk)));
    await this.table.write(items.flat().map(({ pk, sk }) => ({ pk, sk })));
    await Promise.all([OBJECT.pins, OBJECT.listing].map((key) => this.#bucket.remove(key(clusterId))));
  }
}
