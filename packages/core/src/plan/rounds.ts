import { REPLACEMENT_REQUESTED } from '../model/records.ts';
import { isInQuorum, quorumsOf, softwareOn } from '../software/registry.ts';
import { nextBatches, type Jobs } from './batches.ts';
import { isEmpty, setupChangeOf } from './setup-change.ts';
import { isLive, type Situation } from './situation.ts';
import { groupIn, unwantedVolumes } from './wanted.ts';
import type { Work } from './work.ts';

type Names = ReadonlySet<string>;

/** Whether the cluster has a ready server of any of this node's roles, which the node would have to join. */
function joinsQuorum({ spec, nodes }: Situation, { node }: Work): boolean {
  const quorums = quorumsOf(groupIn(spec, node.group));
  return nodes.some(
    ({ group, readyWith }) => readyWith && quorums.some(({ key }) => isInQuorum(spec.groups[group], key)),
  );
}

function nextServers(situation: Situation, servers: readonly Work[], leaders: Names): Work[] {
  const added = servers.filter(({ action, partner }) => action === 'create' && !partner);
  const founding = added.filter((work) => !joinsQuorum(situation, work));
  if (founding.length > 0) return founding;
  if (added.length > 0) return added.slice(0, 1);
  const rank = ({ action, node }: Work): number => (action === 'remove' ? 2 : 0) + (leaders.has(node.name) ? 1 : 0);
  const changing = servers.filter(({ action }) => action !== 'create');
  return changing.toSorted((a, b) => rank(a) - rank(b)).slice(0, 1);
}

const changesSetup = (situation: Situation, record: Work['record']): boolean =>
  record !== undefined && !isEmpty(setupChangeOf(situation, record));

/** Such work stops no node, takes no volume from one, and changes nothing that runs on it. */
function isHarmless(situation: Situation, { action, node, record, partner }: Work): boolean {
  if (action !== 'update') return action === 'create' && !partner;
  if (changesSetup(situation, record)) return false;
  const { spec } = situation;
  return softwareOn(groupIn(spec, node.group), spec).length === 0 && unwantedVolumes(situation, node).length === 0;
}

function nextOthers(situation: Situation, work: readonly Work[], jobs: Jobs): Work[] {
  const harmless = work.filter((one) => isHarmless(situation, one));
  if (harmless.length > 0) return harmless;
  // A successor comes with the node that hands over to it.
  const names = new Set(work.map(({ node }) => node.name));
  const leading = work.filter(({ action, partner = '' }) => action !== 'create' || !names.has(partner));
  return nextBatches(situation, leading, jobs);
}

/**
 * The nodes that change together next. What is down comes first, as the health gate of every round asks for all nodes.
 * Servers follow one at a time: new ones first and removals last, so that the others change while the quorum is at its
 * largest, and of each kind the leaders last. New clients come before any is drained, so that its jobs have somewhere to go.
 */
function nextNodes(situation: Situation, work: readonly Work[], leaders: Names, sick: Names, jobs: Jobs): Work[] {
  if (!isLive(situation.nodes)) return [...work];
  const urgent = work.filter((one) => one.urgent);
  // A node whose replacement was asked for may be what fails the gate. It waits only for a server that has to be brought back.
  const waits = urgent.some(({ server, action }) => server && action !== 'update');
  const condemned = work.filter(
    (one) => !one.urgent && one.record?.condemned === REPLACEMENT_REQUESTED && !(one.server && waits),
  );
  const { ill = [], well = [] } = Object.groupBy(work, ({ node }) => (sick.has(node.name) ? 'ill' : 'well'));
  // An update in place may be the cure, as when it grows a full volume, and a quorum may need several cured at once.
  const cures = ill.filter(
    (one) => !one.urgent && one.action === 'update' && unwantedVolumes(situation, one.node).length === 0,
  );
  if (urgent.length + condemned.length + cures.length > 0) return [...urgent, ...condemned, ...cures];
  const servers = [...ill, ...well].filter(({ server }) => server);
  return servers.length > 0 ? nextServers(situation, servers, leaders) : nextOthers(situation, [...ill, ...well], jobs);
}

/** A renamed node goes in the round in which its successor comes, as in a replacement. */
export function nextRound(
  situation: Situation,
  work: readonly Work[],
  leaders: Names,
  sick: Names = new Set(),
  jobs: Jobs = {},
): Work[] {
  const chosen = nextNodes(situation, work, leaders, sick, jobs);
  const partners = new Set(chosen.map(({ partner }) => partner));
  return [...new Set([...chosen, ...work.filter(({ node }) => partners.has(node.name))])];
}
