import { randomUUID } from 'node:crypto';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import type { Qemu } from './qemu.ts';

/** How a command ends when its agent does: as if by SIGTERM. */
const CUT_SHORT = 143;

/** A line of JSON on the serial port. All but `ready` belong to a stream, which is a command or a TCP connection. */
export interface Message {
  readonly id?: string;
  /** The agent has started. */
  readonly ready?: true;
  /** Opens a command. A script is put in a file, whose path becomes the last argument. */
  readonly argv?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly script?: string;
  /** Opens a connection from the guest to this `address:port`. */
  readonly connect?: string;
  /** Bytes in base64, and from a command the descriptor that it wrote them to. */
  readonly data?: string;
  readonly fd?: 1 | 2;
  /** The sender has no more bytes. */
  readonly end?: true;
  /** The command has ended. */
  readonly status?: number;
  /** The sandbox is done with the stream. A command that still runs is ended. */
  readonly close?: true;
}

type Send = (message: Message) => void;

/** The sandbox's side of scripts/agent.py. */
export interface Agent {
  isUp(): boolean;
  /** Opens a stream, and returns the function that sends on it. `receive` gets a status last. */
  open(receive: Send): Send;
}

/** The guest may connect to the endpoints that `mayReach` allows, and to nothing else. */
export function connectAgent({ port, events, ended }: Qemu, mayReach: (endpoint: string) => boolean): Agent {
  const streams = new Map<string, Send>();
  let isUp = false;

  function open(receive: Send, id: string = randomUUID()): Send {
    const send: Send = (message) => {
      if (!streams.has(id)) return;
      port.write(`${JSON.stringify({ ...message, id })}\n`);
      if (message.close) streams.delete(id);
    };
    streams.set(id, (message) => {
      receive(message);
      if (message.status !== undefined) send({ close: true });
    });
    return send;
  }

  function relay(id: string, endpoint: string): void {
    if (!mayReach(endpoint)) return open(() => undefined, id)({ close: true });
    const [host, number] = endpoint.split(':');
    const socket = connect({ host, port: Number(number), allowHalfOpen: true, noDelay: true });
    const send = open(({ data, end }) => {
      if (data) socket.write(data, 'base64');
      else if (end) socket.end();
      else socket.destroy();
    }, id);
    socket.on('data', (data: Buffer) => send({ data: data.toString('base64') }));
    socket.on('end', () => send({ end: true }));
    socket.on('error', () => undefined).on('close', () => send({ close: true }));
  }

  function onDown(): void {
    isUp = false;
    for (const receive of streams.values()) receive({ status: CUT_SHORT });
  }

  createInterface(port)
    .on('error', () => undefined)
    .on('line', (line) => {
      // An agent that was ended may have left half a line, which lacks the only brace that closes.
      if (!line.endsWith('}')) return;
      const { id = '', ...message } = JSON.parse(line) as Message;
      if (message.ready) isUp = true;
      else if (message.connect) relay(id, message.connect);
      else streams.get(id)?.(message);
    });
  events.on('VSERPORT_CHANGE', (change: { open: boolean }) => void (change.open || onDown()));
  void ended.then(onDown);

  return {
    isUp: () => isUp,
    open(receive) {
      if (!isUp) throw new Error("The virtual machine's agent is not running.");
      return open(receive);
    },
  };
}
