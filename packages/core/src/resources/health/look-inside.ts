import type { Cluster, Member } from '../../model/cluster.ts';
import type { Fault } from '../../model/health.ts';
import type { Pins } from '../../model/pins.ts';
import type { ClusterRecord, NodeRecord } from '../../model/records.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { checksFor, firstOfEach, judgeAnswers, type Answered } from '../../plan/node-checks.ts';
import { specAt } from '../../plan/situation.ts';
import type { Settings } from '../../settings.ts';
import { softwareIn } from '../../software/registry.ts';
import { clusterData, ownerOf } from '../../state/cluster-data.ts';
import type { Inventory } from '../../state/inventory.ts';
import type { Store } from '../../state/store.ts';
import { onlineAmong } from '../run-command/online.ts';
import { probeNodes } from '../run-command/probes.ts';
import { askServers, type AskDeps, type Asked } from './ask-servers.ts';

export interface InsideDeps extends AskDeps {
  readonly settings: Settings;
  readonly store: Store;
}

/** The cluster that is looked at. */
export interface Subject {
  readonly cluster: ClusterRecord;
  readonly spec: ClusterSpec;
  readonly pins: Pins;
  readonly inventory: Inventory;
}

export interface Inside {
  /** By node. */
  readonly faults: ReadonlyMap<string, readonly Fault[]>;
  /** Says for each node that gave no answer why it did not. */
  readonly silent: ReadonlyMap<string, string>;
  readonly general: readonly string[];
  readonly rebootsDue?: readonly string[];
}

/** Each node goes by the spec that it was last ready with. */
async function asTheyRun(
  { store, settings }: InsideDeps,
  { cluster, pins }: Subject,
  nodes: readonly NodeRecord[],
): Promise<{ data: Cluster; node: Member }[]> {
  const specs = await store.specs(nodes.map(({ readyWith }) => readyWith));
  return [...Map.groupBy(nodes, ({ readyWith }) => readyWith)].flatMap(([hash, some]) => {
    const data = clusterData(settings, cluster, { spec: specAt(specs, hash), pins, nodes: some });
    return data.members.filter(({ spec }) => spec.ssm).map((node) => ({ data, node }));
  });
}

/** Looks into these nodes, which must be running and ready, and asks the software about them. */
export async function lookInside(deps: InsideDeps, subject: Subject, nodes: readonly NodeRecord[]): Promise<Inside> {
  const { cluster, spec, pins, inventory } = subject;
  const owner = ownerOf(deps.settings, cluster);
  const all = await asTheyRun(deps, subject, nodes);
  const online = await onlineAmong(
    deps.ssm,
    all.map(({ node }) => node.instanceId),
  );
  const tasks = all
    .filter(({ node }) => online.has(node.instanceId))
    .map(({ data, node }) => {
      const checks = checksFor(data, node, inventory.volumesOf(node.name));
      const probes = [...checks.map(({ probe }) => probe), { kind: 'reboot' } as const];
      return { name: node.name, instanceId: node.instanceId, checks, probes };
    });
  const replies = await probeNodes(deps, owner, tasks);

  const silent = new Map(all.map(({ node }) => [node.name, 'SSM cannot reach it']));
  const answers = new Map<string, Answered>();
  for (const { name, instanceId, checks } of tasks) {
    const results = replies.get(instanceId);
    if (results && silent.delete(name)) answers.set(name, { checks, results });
    else silent.set(name, 'it does not answer the check');
  }
  const { faults, general } = judgeAnswers(answers);

  const whole = clusterData(deps.settings, cluster, { spec, pins, nodes: [] });
  const asked = softwareIn(spec).flatMap((software): Asked[] => {
    const members = all.filter(({ data, node }) => software.runsOn(node.spec, data.spec)).map(({ node }) => node);
    const works = ({ name }: Member): boolean =>
      faults.get(name)?.every((one) => one.software !== software.name) ?? false;
    const server = software.monitoring.view?.servers({ ...whole, members }).find(works);
    return server && !general.has(software.name) ? [{ software, cluster: { ...whole, members }, server }] : [];
  });
  const complaints = await askServers(deps, { owner, inventory }, asked);
  for (const { node, ...fault } of complaints)
    if (node) faults.set(node, firstOfEach([...(faults.get(node) ?? []), { kind: 'member', ...fault }]));
  return {
    faults,
    silent,
    rebootsDue: [...answers].flatMap(([name, { results }]) => (results.at(-1)?.output === 'due' ? name : [])),
    general: [...general.values(), ...complaints.flatMap(({ node, reason }) => (node ? [] : reason))],
  };
}
