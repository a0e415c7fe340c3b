import type { Problem } from '../errors.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { ClusterSpec } from '../model/spec.ts';
import { compareVersions } from '../plan/versions.ts';
import type { Software } from '../software/kit/software.ts';
import { clustersJoinedBy, softwareIn } from '../software/registry.ts';
import { currentSpec } from '../state/current-spec.ts';
import { guestsOf } from '../state/joins.ts';
import { KEY } from '../state/keys.ts';
import { releasedClusters } from '../state/released.ts';
import type { Store } from '../state/store.ts';
import type { GuardedWrite } from '../state/table.ts';
import { Refusal } from './problems.ts';

export const namesJoinedBy = (spec: ClusterSpec): string[] | undefined => {
  const names = [...new Set(clustersJoinedBy(spec).map(({ cluster }) => cluster))];
  return names.length > 0 ? names : undefined;
};

/** Joining a cluster and deleting it both write this item, so that neither passes its check beside the other. */
async function guardOf(store: Store, name: string): Promise<GuardedWrite> {
  const key = KEY.nameFamily(name);
  return { ...key, data: {}, ifStamp: (await store.table.get(key))?.stamp ?? null };
}

/** Commit the result with the deletion or the release. */
export async function requireNoGuests(store: Store, name: string, verb = 'Delete'): Promise<GuardedWrite> {
  const guard = await guardOf(store, name);
  const guests = (await guestsOf(store, name)).map((guest) => guest.name);
  if (guests.length === 0) return guard;
  const message = `Cluster ${name} has been joined by ${guests.join(', ')}, which cannot work without it.`;
  throw new Refusal(409, 'CLUSTER_JOINED', message, `${verb} ${guests.length > 1 ? 'those' : 'that cluster'} first.`);
}

interface Wish {
  readonly spec: ClusterSpec;
  readonly record: ClusterRecord | undefined;
  /** By software: the releases that it would run. */
  readonly versions: Readonly<Record<string, string>>;
}

async function checkJoined(store: Store, wish: Wish, software: Software, name: string, path: Problem['path']) {
  const { spec, record, versions } = wish;
  const host = (await store.cluster(name))?.data;
  if (!host)
    return [{ path, message: `names ${name}, which does not exist`, hint: '`drover list` shows the clusters.' }];
  if (
    !record?.joins?.includes(name) &&
    (!host.appliedSpecHash || ['deleting', 'releasing', 'failed'].includes(host.state))
  ) {
    return [{ path, message: `names ${name}, which is ${host.state}`, hint: 'Join it once it is ready.' }];
  }
  const namesakes = await releasedClusters(store, spec.name);
  if (namesakes.some(({ joins, releasedAt }) => joins?.includes(name) && releasedAt > host.createdAt)) {
    const message = `names ${name}, where a released cluster ${spec.name} has the same names for its nodes and tokens`;
    return [{ path, message, hint: 'Give this cluster another name.' }];
  }
  const others = (await guestsOf(store, name)).filter((guest) => guest.name !== spec.name);
  const specs = await Promise.all(others.map((guest) => currentSpec(store, guest, [])));
  const other = { spec: await currentSpec(store, host, []), pins: await store.pins(host.id) };
  const problems = software.joining?.check(spec, other.spec, specs) ?? [];
  const [ours, theirs] = [versions[software.name], other.pins.releases[software.name]?.version];
  const refused = ours && path.includes('join') && software.joining?.refusesVersion?.(ours, other);
  if (refused) return [...problems, { path: [software.name, 'version'], ...refused }];
  if (!ours || !theirs || compareVersions(ours, theirs) <= 0) return problems;
  const message = `would be ${ours}, which is newer than the ${theirs} of ${name}`;
  return [
    ...problems,
    { path: [software.name, 'version'], message, hint: `Set it to ${theirs}, or upgrade ${name} first.` },
  ];
}

/** What only the stack can tell about the clusters that a file joins. Commit the guards with the cluster. */
export async function checkJoins(store: Store, wish: Wish): Promise<{ problems: Problem[]; guards: GuardedWrite[] }> {
  const names = namesJoinedBy(wish.spec) ?? [];
  const guards = await Promise.all(names.map((name) => guardOf(store, name)));
  const problems: Problem[] = [];
  for (const software of softwareIn(wish.spec)) {
    for (const { cluster, path } of software.joining?.clusters(wish.spec) ?? []) {
      problems.push(...(await checkJoined(store, wish, software, cluster, path)));
    }
  }
  // Even an apply that failed may have left tokens and rules there.
  for (const name of wish.record?.joins?.filter((one) => !names.includes(one)) ?? []) {
    const message = `no longer joins ${name}, which only the deletion of this cluster can leave`;
    problems.push({ path: [], message, hint: 'Put the field back, or delete the cluster and create it anew.' });
  }
  return { problems, guards };
}
