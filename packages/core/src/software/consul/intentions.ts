import * as z from 'zod';
import type { Change } from '../../model/change.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { isTransient, ServerApi } from '../hashicorp/api.ts';
import { atPrimary } from '../hashicorp/joining/contact.ts';
import { aclMark, remoteOf } from '../hashicorp/joining/remote.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import type { Workloads } from '../kit/workloads.ts';
import { CONSUL } from './agent.ts';
import { everyAgentHas } from './config.ts';
import { pairOf, type Intention } from './intention-fields.ts';
import { intentionsIn } from './settings.ts';

const PATH = '/v1/connect/intentions';

const listed = z.object({
  ID: z.string().default(''),
  SourceName: z.string(),
  SourcePeer: z.string().optional(),
  DestinationName: z.string(),
  Action: z.string().optional(),
  Description: z.string().optional(),
});

type Listed = z.output<typeof listed>;

const namesOf = (one: Listed) => ({ source: one.SourceName, destination: one.DestinationName });

/**
 * Gives the calls that make Consul hold the wanted intentions. One that was made by hand is taken over if the file has
 * its pair, and is otherwise left alone. Before 1.9, Consul knows an intention only by an id of its own choice.
 */
export function intentionChanges(
  wanted: readonly Intention[],
  present: readonly Listed[],
  { mark, byName }: { mark: string; byName: boolean },
): Request[] {
  const local = new Map(present.filter((one) => !one.SourcePeer).map((one) => [pairOf(namesOf(one)), one]));
  const pathOf = (names: ReturnType<typeof namesOf>, id?: string): string =>
    byName ? `${PATH}/exact?${new URLSearchParams(names)}` : id ? `${PATH}/${id}` : PATH;
  const writes = wanted.flatMap(({ action, ...names }): Request[] => {
    const found = local.get(pairOf(names));
    local.delete(pairOf(names));
    if (found?.Action === action && found.Description === mark) return [];
    const { source: SourceName, destination: DestinationName } = names;
    const body = { SourceName, DestinationName, SourceType: 'consul', Action: action, Description: mark };
    const method = byName || found ? 'PUT' : 'POST';
    return [{ what: `write the intention from ${pairOf(names)}`, method, path: pathOf(names, found?.ID), body }];
  });
  const removals = [...local]
    .filter(([, { Description }]) => Description === mark)
    .map(([pair, one]): Request => {
      return { what: `remove the intention from ${pair}`, method: 'DELETE', path: pathOf(namesOf(one), one.ID) };
    });
  return [...writes, ...removals];
}

async function reconcile(session: Session, wanted: readonly Intention[]): Promise<void> {
  // A cluster that has never had intentions is spared the round trip.
  if (wanted.length > 0) await session.record('intentions', true);
  else if (!(await session.recall('intentions', z.boolean()))) return;
  const api = new ServerApi(session, CONSUL);
  const send = (label: string, requests: Request[]) =>
    api.send(
      label,
      requests.map((request) => atPrimary(CONSUL, session, request)),
    );
  const style = { mark: aclMark(CONSUL, session), byName: everyAgentHas(session, 'intentionsByName') };
  await session.poll('consul: intentions', 120, async () => {
    const [list] = await send('list intentions', [{ what: 'list its intentions', path: PATH }]);
    if (list && isTransient(list)) return api.notYet(list);
    const changes = intentionChanges(wanted, api.read(list, z.array(listed)), style);
    const failed = (await send('write intentions', changes)).find((answer) => !succeeded(answer));
    if (!failed) return true;
    // A command of an earlier, interrupted attempt may have got there first.
    if (isTransient(failed) || /duplicate intention|non-existent/i.test(failed.output)) return api.notYet(failed);
    throw api.refusal(failed);
  });
}

function planIntentions(applied: ClusterSpec | undefined, wanted: ClusterSpec): Change[] {
  const before = new Map((applied ? intentionsIn(applied) : []).map((one) => [pairOf(one), one.action]));
  const after = new Map(intentionsIn(wanted).map((one) => [pairOf(one), one.action]));
  return [...new Set([...after.keys(), ...before.keys()])].flatMap((name): Change[] => {
    const [was, is] = [before.get(name), after.get(name)];
    if (was === is) return [];
    if (!is) return [{ action: 'remove', kind: 'intention', name, reason: 'it has left the file' }];
    return [{ action: was ? 'update' : 'create', kind: 'intention', name, reason: `the file says ${is}` }];
  });
}

export const consulWorkloads: Workloads = {
  plan: planIntentions,
  run: (session) => reconcile(session, intentionsIn(session.spec)),
  // In another cluster's Consul they would outlive this one.
  stop: async (session) => (remoteOf(CONSUL, session.spec) ? reconcile(session, []) : undefined),
};
