import type { Socket } from 'node:dgram';
import { decode, encode, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';
import type { PrivateZone } from '../hosts.ts';

const NO_SUCH_NAME = 3;

function reply(query: Buffer, zones: readonly PrivateZone[]): Buffer {
  const { id, questions = [], additionals } = decode(query);
  const { name = '', type } = questions[0] ?? {};
  const wanted = `${name.toLowerCase()}.`;
  // The most specific zone answers, even if it lacks the name.
  const [zone] = zones
    .filter((one) => `.${wanted}`.endsWith(`.${one.name}`))
    .sort((a, b) => b.name.length - a.name.length);
  const addresses = zone?.addresses[wanted];
  const answers = (type === 'A' ? (addresses ?? []) : []).map((data) => ({ type: 'A' as const, name, ttl: 0, data }));
  const flags = RECURSION_DESIRED | RECURSION_AVAILABLE | (addresses ? 0 : NO_SUCH_NAME);
  return encode({ type: 'response', id, flags, questions, answers, additionals });
}

/** Stands in for a VPC's resolver. It knows the A records of private zones, and no other name. */
export function serveNames(socket: Socket, zones: () => readonly PrivateZone[]): void {
  socket.on('error', () => undefined);
  socket.on('message', (query, { port, address }) => {
    try {
      socket.send(reply(query, zones()), port, address);
    } catch {
      // What is not DNS gets no answer.
    }
  });
}
