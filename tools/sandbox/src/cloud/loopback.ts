import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { RawRequest, Reply } from '../gateway/types.ts';

export interface LoopbackServer {
  readonly url: string;
  close(): void;
}

export function jsonAnswer(status: number, value: unknown): Reply {
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) };
}

/** Serves HTTP on a free port of 127.0.0.1. */
export async function serveOnLoopback(answer: (request: RawRequest) => Promise<Reply>): Promise<LoopbackServer> {
  // Clients give up an idle connection first, so none is closed under a request.
  const server = createServer({ keepAliveTimeout: 120_000 }, (message, response) => {
    const { method = 'GET', url = '/', headers } = message;
    buffer(message)
      .then((body) => answer({ method, url, headers, body }))
      .catch((error: unknown) => jsonAnswer(500, { message: error instanceof Error ? error.message : String(error) }))
      .then((reply) => response.writeHead(reply.status, reply.headers).end(reply.body))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
