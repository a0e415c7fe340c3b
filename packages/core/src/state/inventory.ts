import { batchesOf } from '../batches.ts';
import { required, TransientError } from '../errors.ts';
import type { HealthRecord } from '../model/health.ts';
import type { Naming, NodeRecord, VolumeRecord } from '../model/records.ts';
import type { DemandRecord } from '../model/scaling.ts';
import { KEY } from './keys.ts';
import type { LaunchIntent } from './launch-intent.ts';
import type { Stored, Table, Write } from './table.ts';

interface Records {
  readonly nodes?: readonly NodeRecord[];
  readonly volumes?: readonly VolumeRecord[];
  readonly launches?: readonly LaunchIntent[];
  readonly namings?: readonly Naming[];
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** One cluster's nodes, volumes, health, unsettled launches and unfinished namings, read once and written through. */
export class Inventory {
  /** The latest check of demand, as it was when the inventory was read. */
  readonly demand: Stored<DemandRecord> | undefined;
  readonly #table: Table;
  readonly #clusterId: string;
  readonly #nodes = new Map<string, NodeRecord>();
  readonly #volumes = new Map<string, Map<string, VolumeRecord>>();
  readonly #launches = new Map<string, LaunchIntent>();
  readonly #namings = new Map<string, Naming>();
  #health: { readonly data: HealthRecord; readonly stamp?: string } | undefined;

  constructor(table: Table, clusterId: string, items: readonly Stored<unknown>[]) {
    this.#table = table;
    this.#clusterId = clusterId;
    this.#health = items.find(({ sk }) => sk === KEY.health(clusterId).sk) as Stored<HealthRecord> | undefined;
    this.demand = items.find(({ sk }) => sk === KEY.demand(clusterId).sk) as Stored<DemandRecord> | undefined;
    const of = <T>(kind: string): T[] => items.filter(({ sk }) => sk.startsWith(kind)).map(({ data }) => data as T);
    this.#remember({ nodes: of('node#'), volumes: of('volume#'), launches: of('launch#'), namings: of('naming#') });
  }

  get nodes(): NodeRecord[] {
    return [...this.#nodes.values()].sort((a, b) => compare(a.group, b.group) || a.index - b.index);
  }

  get volumes(): VolumeRecord[] {
    return [...this.#volumes.keys()].flatMap((node) => this.volumesOf(node));
  }

  get launches(): LaunchIntent[] {
    return [...this.#launches.values()];
  }

  get namings(): Naming[] {
    return [...this.#namings.values()];
  }

  /** The stamp is that of the reading, and is gone after a write. */
  get health(): { readonly data: HealthRecord; readonly stamp?: string } | undefined {
    return this.#health;
  }

  async saveHealth(data: HealthRecord): Promise<void> {
    await this.#table.write([{ ...KEY.health(this.#clusterId), data }]);
    this.#health = { data };
  }

  has(node: string): boolean {
    return this.#nodes.has(node);
  }

  node(name: string): NodeRecord {
    return required(this.#nodes.get(name), `the record of ${name}`);
  }

  volumesOf(node: string): VolumeRecord[] {
    return [...(this.#volumes.get(node)?.values() ?? [])].sort(
      (a, b) => compare(a.name, b.name) || a.ordinal - b.ordinal,
    );
  }

  /** Volumes go first: a node's phase vouches for what its volumes' records say. */
  async save({ volumes, ...others }: Records): Promise<void> {
    await this.#table.write(this.#writes({ volumes }));
    await this.#table.write(this.#writes(others));
    this.#remember({ volumes, ...others });
  }

  /** Gives volumes another node or name. Each move is one transaction, so no volume ever has two records or none. */
  async move(moves: readonly { readonly from: VolumeRecord; readonly to: VolumeRecord }[]): Promise<void> {
    for (const batch of batchesOf(50, moves)) {
      const volumes = batch.map(({ to }) => to);
      const removals = batch.map(({ from }) => KEY.volume(this.#clusterId, from));
      if (!(await this.#table.commit([...this.#writes({ volumes }), ...removals])))
        throw new TransientError('The records of renamed volumes could not be written.');
      for (const { from } of batch) this.#volumes.get(from.node)?.delete(`${from.name}#${from.ordinal}`);
      this.#remember({ volumes });
    }
  }

  async remove(records: Records): Promise<void> {
    await this.#table.write(this.#writes(records).map(({ pk, sk }) => ({ pk, sk })));
    for (const { name } of records.nodes ?? []) this.#nodes.delete(name);
    for (const { token } of records.launches ?? []) this.#launches.delete(token);
    for (const { id } of records.namings ?? []) this.#namings.delete(id);
    for (const { node, name, ordinal } of records.volumes ?? []) this.#volumes.get(node)?.delete(`${name}#${ordinal}`);
  }

  #writes({ nodes = [], volumes = [], launches = [], namings = [] }: Records): Write[] {
    return [
      ...nodes.map((data) => ({ ...KEY.node(this.#clusterId, data.name), data })),
      ...volumes.map((data) => ({ ...KEY.volume(this.#clusterId, data), data })),
      ...launches.map((data) => ({ ...KEY.launch(this.#clusterId, data.token), data })),
      ...namings.map((data) => ({ ...KEY.naming(this.#clusterId, data.id), data })),
    ];
  }

  #remember({ nodes = [], volumes = [], launches = [], namings = [] }: Records): void {
    for (const node of nodes) this.#nodes.set(node.name, node);
    for (const launch of launches) this.#launches.set(launch.token, launch);
    for (const naming of namings) this.#namings.set(naming.id, naming);
    for (const volume of volumes) {
      const ofNode = this.#volumes.get(volume.node) ?? new Map<string, VolumeRecord>();
      this.#volumes.set(volume.node, ofNode.set(`${volume.name}#${volume.ordinal}`, volume));
    }
  }
}
