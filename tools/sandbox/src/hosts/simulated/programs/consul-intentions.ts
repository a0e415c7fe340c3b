import { randomUUID } from 'node:crypto';
import type { HttpRequest } from '../program.ts';
import { refuse, type Route } from './agent.ts';

export interface Intention {
  readonly ID?: string;
  readonly SourceName: string;
  readonly DestinationName: string;
}

const PATH = '/v1/connect/intentions';

/** Intentions are only stored, since no simulated task has a sidecar. `byName` came with Consul 1.9. */
export function intentionRoutes(request: HttpRequest, stored: () => Map<string, Intention>, byName: boolean): Route[] {
  const sent = (): Intention => JSON.parse(request.body) as Intention;
  const keyOf = ({ SourceName, DestinationName }: Intention): string => `${SourceName} ${DestinationName}`;
  const named = ['source', 'destination'].map((name) => request.url.searchParams.get(name)).join(' ');
  const keyAt = (id: string): string =>
    byName && id === 'exact'
      ? named
      : ([...stored()].find(([, { ID }]) => ID === id)?.[0] ?? refuse(500, 'Cannot modify non-existent intention'));

  function create(): object {
    if (stored().has(keyOf(sent()))) refuse(500, 'duplicate intention found');
    const ID = randomUUID();
    stored().set(keyOf(sent()), { ...sent(), ID });
    return { ID };
  }

  return [
    [`GET ${PATH}`, () => [...stored().values()]],
    [`POST ${PATH}`, create],
    [`PUT ${PATH}/(.+)`, (id) => Boolean(stored().set(keyAt(id), { ...sent(), ID: id === 'exact' ? undefined : id }))],
    [`DELETE ${PATH}/(.+)`, (id) => stored().delete(keyAt(id))],
  ];
}
