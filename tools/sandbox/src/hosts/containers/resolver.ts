import type { Socket } from 'node:dgram';
import { decode, encode, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';
import type { PrivateZone } from '../hosts.ts';
import { addressesOf } from '../names.ts';

const NO_SUCH_NAME = 3;

function reply(query: Buffer, zones: readonly PrivateZone[]): Buffer {
  const { id, questions = [], additionals } = decode(query);
  const { name = '', type } = questions[0] ?? {};
  const addresses = addressesOf(zones, name);
  const answers = (type === 'A' ? (addresses ?? []) : []).map((data) => ({ type: 'A' as const, name, ttl: 0, data }));
  const flags = RECURSION_DESIRED | RECURSION_AVAILABLE | (addresses ? 0 : NO_SUCH_NAME);
  return encode({ type: 'response', id, flags, questions, answers, additionals });
}

/** Stands in for a VPC's resolver. It knows the sandbox's hosted zones and load balancers, and no other name. */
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
