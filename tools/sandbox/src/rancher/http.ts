import type { IncomingHttpHeaders, IncomingMessage, RequestListener } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';

export interface Request {
  readonly method: string;
  readonly url: URL;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export interface Answer {
  readonly status: number;
  readonly body: string;
  readonly type?: string;
}

export const json = (status: number, value: unknown): Answer => ({
  status,
  body: JSON.stringify(value),
  type: 'application/json',
});

export const NOT_FOUND: Answer = { status: 404, body: '404 page not found\n' };

export async function send(url: string, options: RequestOptions, body?: string): Promise<Answer> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { signal: AbortSignal.timeout(20_000), ...options }, resolve)
      .on('error', reject)
      .end(body);
  });
  return { status: response.statusCode ?? 0, body: await text(response), type: response.headers['content-type'] };
}

export function listener(answer: (request: Request) => Promise<Answer>): RequestListener {
  return (message, response) => {
    const { method = 'GET', url = '/', headers } = message;
    void text(message)
      .then((body) => answer({ method, url: new URL(url, `https://${headers.host}`), headers, body }))
      .catch((error: Error) => json(500, { type: 'error', status: '500', code: 'ServerError', message: error.message }))
      .then(({ status, body, type = 'text/plain' }) => response.writeHead(status, { 'content-type': type }).end(body));
  };
}
