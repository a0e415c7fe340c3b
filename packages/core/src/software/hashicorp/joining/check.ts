import { isIP } from 'node:net';
import { same } from '../../../digest.ts';
import type { Problem } from '../../../errors.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import { countWhere, groupsWhere } from '../../kit/groups.ts';
import type { Agent } from '../agent.ts';
import { ownRealm, remoteOf, sectionOf, type Remote } from './remote.ts';

type Add = (path: string[], message: string, hint: string) => void;

function collect(agent: Agent, remote: Remote | undefined, check: (add: Add, remote: Remote) => void): Problem[] {
  const problems: Problem[] = [];
  if (!remote) return problems;
  check((path, message, hint) => problems.push({ path: [agent.program, remote.kind, ...path], message, hint }), remote);
  return problems;
}

function checkDiffers(agent: Agent, spec: ClusterSpec, primary: string | undefined, field: string, add: Add): void {
  if (primary !== ownRealm(agent, spec)) return;
  const realm = agent.realm.field;
  add(
    [field],
    `gives a primary whose ${realm} is ${primary}, as is this cluster's`,
    `Set ${agent.program}.${realm} to a name that no other member of the federation has.`,
  );
}

/** The user chose any datacenter or region other than the default, so a join must not silently override it. */
function checkAgrees(agent: Agent, spec: ClusterSpec, theirs: string | undefined, add: Add): void {
  const [realm, ours] = [agent.realm.field, ownRealm(agent, spec)];
  if (theirs === undefined || [theirs, agent.realm.default].includes(ours)) return;
  const message = `puts the agents in the ${realm} ${theirs}, but ${agent.program}.${realm} says ${ours}`;
  add([], message, `Remove ${agent.program}.${realm}.`);
}

function checkForeign(agent: Agent, spec: ClusterSpec, remote: Remote, add: Add): void {
  const federates = remote.kind === 'federation';
  const needed = [
    ...([agent.realm.field, 'ca', 'token'] as const),
    ...(federates ? (['gossipKey', 'caKey'] as const) : [agent.join.secret]),
  ];
  for (const field of needed.filter((one) => remote[one] === undefined)) {
    add(
      [field],
      `is required for a ${agent.title} outside this stack`,
      'Add it. docs/guides/joining.md has an example.',
    );
  }
  const knowsPeers = federates ? remote.addresses?.every((address) => isIP(address)) : !agent.join.needsCidrs;
  if (!remote.cidrs && !knowsPeers) {
    const peers = federates ? 'the servers of the whole federation' : 'all of its agents';
    add(['cidrs'], `is required, as ${peers} must reach this cluster's`, 'List the blocks that they are in.');
  }
  if (federates) checkDiffers(agent, spec, remote[agent.realm.field], agent.realm.field, add);
  else checkAgrees(agent, spec, remote[agent.realm.field], add);
}

function checkRoles(agent: Agent, spec: ClusterSpec, { kind }: Remote, add: Add): void {
  const [servers] = groupsWhere(spec, agent.isServer);
  const role = `${agent.program}-server`;
  if (kind === 'federation' && servers === undefined) {
    add([], `needs servers, and no group has the role ${role}`, 'Add them, or use `join` to add clients only.');
  } else if (kind === 'join' && servers !== undefined) {
    add([], `adds clients only, but groups.${servers} has the role ${role}`, 'Remove the role, or use `federation`.');
  } else if (countWhere(spec, agent.runsOn) === 0) {
    add([], `has no ${agent.title} agent to add`, `Add a node with the role ${agent.program}-client.`);
  }
}

/** Checks a file's `join` or `federation`, as far as that is possible without the other side. */
export const checkRemote = (agent: Agent, spec: ClusterSpec): Problem[] =>
  collect(agent, remoteOf(agent, spec), (add, remote) => {
    const { kind, cluster, ...others } = remote;
    if (kind === 'join' && sectionOf(agent, spec).federation) {
      return add([], `cannot be combined with ${agent.program}.federation`, 'Remove one of them.');
    }
    checkRoles(agent, spec, remote, add);
    const ways = [cluster, remote.addresses, remote.tag].filter(Boolean).length;
    if (ways === 0)
      return add(['addresses'], 'is required, unless `cluster` or `tag` names the servers', 'Add one of them.');
    if (ways > 1)
      return add([], 'takes only one of cluster, addresses and tag', 'Use `cluster` for a cluster of this stack.');
    if (cluster === undefined) return checkForeign(agent, spec, remote, add);
    if (cluster === spec.name) add(['cluster'], 'is this cluster itself', 'Name another.');
    for (const field of Object.keys(others)) add([field], `is known from the cluster ${cluster}`, 'Remove it.');
  });

/** Checks that `host` can be joined as the file asks. `others` are its other guests. */
export const checkHost = (
  agent: Agent,
  spec: ClusterSpec,
  host: ClusterSpec,
  others: readonly ClusterSpec[],
): Problem[] =>
  collect(agent, remoteOf(agent, spec), (add, { kind, cluster }): void => {
    if (cluster !== host.name) return;
    const upstream = remoteOf(agent, host);
    if (upstream || countWhere(host, agent.isServer) === 0) {
      const what = upstream ? `has a ${agent.program}.${upstream.kind} of its own` : `has no ${agent.title} servers`;
      return add(['cluster'], `names ${cluster}, which ${what}`, `Name a cluster that founded its ${agent.title}.`);
    }
    if (kind === 'join') checkAgrees(agent, spec, ownRealm(agent, host), add);
    if (kind === 'federation') {
      checkDiffers(agent, spec, ownRealm(agent, host), 'cluster', add);
      const twin = others.find((other) => {
        const theirs = remoteOf(agent, other);
        return theirs?.kind === kind && theirs.cluster === cluster && ownRealm(agent, other) === ownRealm(agent, spec);
      });
      const realm = agent.realm.field;
      const message = `names a federation in which ${twin?.name} has the ${realm} ${ownRealm(agent, spec)} already`;
      if (twin) add(['cluster'], message, `Set ${agent.program}.${realm} to another name.`);
    } else {
      const problem = agent.join.checkHost?.(spec, host);
      if (problem) add(['cluster'], problem.message, problem.hint);
    }
  });

/**
 * Agents keep the CA, the datacenter or region, and the data of what they first joined. Only the servers' addresses may
 * change.
 */
export function checkRemoteStays(agent: Agent, applied: ClusterSpec, wanted: ClusterSpec): Problem[] {
  const identity = (spec: ClusterSpec): unknown => {
    const remote = remoteOf(agent, spec);
    return [remote?.kind, remote?.cluster, remote?.[agent.realm.field], Boolean(remote?.caKey)];
  };
  const ran = groupsWhere(applied, agent.runsOn).length > 0 && agent.section(applied) !== false;
  if (!ran || same(identity(applied), identity(wanted))) return [];
  const remote = remoteOf(agent, wanted);
  return [
    {
      path: remote ? [agent.program, remote.kind] : [agent.program],
      message: `would move running agents into another ${agent.title}, or change who signs their certificates`,
      hint: 'Create a second cluster with the new settings, move the work there, and delete this one.',
    },
  ];
}
