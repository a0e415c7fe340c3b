import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { run } from '../program.ts';
import { Terminal } from '../terminal.ts';

// A command loads its code on first use, which takes a while on a busy machine.
vi.setConfig({ testTimeout: 60_000 });

export const START = '2026-01-01T00:00:00.000Z';
export const FILE = 'name: web\ngroups:\n  app:\n    count: 1\n    instanceType: t3.small\n';

export const CLUSTER = {
  name: 'web',
  state: 'ready',
  createdAt: START,
  lastOperation: 'op-1',
  versions: { nomad: '1.9.0' },
  nodes: [
    {
      ...{ name: 'web-app-1', group: 'app', state: 'ready', roles: [], instanceId: 'i-1', privateIp: '10.0.0.5' },
      volumes: [{ name: 'data', volumeId: 'vol-1', retain: true, mount: '/data', path: '/dev/xvdf' }],
    },
  ],
  volumes: [],
  endpoints: [{ name: 'nomad', url: 'https://10.0.0.5:4646', ui: 'https://10.0.0.5:4646/ui', access: 'the VPC' }],
};

export const operation = (more = {}) => ({
  ...{ id: 'op-1', cluster: 'web', kind: 'apply', state: 'running', caller: 'me', startedAt: START, events: [] },
  ...more,
});

export const event = (id, message) => ({ id, at: '2026-01-01T00:01:05.000Z', step: 'Launch instances', message });
export const problem = (status, code, more = {}) =>
  answer(status, { status, code, title: 'No.', hint: 'Do this.', ...more });

/** A reply with a status other than 200. Status 0 drops the connection. */
export function answer(status, body = '') {
  return { httpStatus: status, body };
}

/** Serves each route's reply, or its list of replies in turn with the last one repeated, and points the CLI at it. */
export async function fakeApi(routes = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://127.0.0.1');
    const route = `${request.method} ${url.pathname}`;
    const replies = [routes[route] ?? problem(404, 'NOT_FOUND')].flat();
    const reply = replies[requests.filter((earlier) => earlier.route === route).length] ?? replies.at(-1);
    const query = Object.fromEntries(url.searchParams);
    requests.push({ route, query, url: request.url, headers: request.headers, body: await text(request) });
    const { httpStatus: status, body } = reply.httpStatus === undefined ? answer(200, reply) : reply;
    if (status === 0) return request.socket.destroy();
    response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const folder = mkdtempSync(join(tmpdir(), 'drover-cli-'));
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
    vi.unstubAllEnvs();
  });

  // The SDK reads the process's own environment. None of the developer's settings may lead a test to AWS.
  for (const name of Object.keys(process.env))
    if (/^(AWS_|DROVER_|NO_COLOR|TERM$)/.test(name)) vi.stubEnv(name, undefined);
  const env = {
    DROVER_ENDPOINT: endpoint,
    AWS_ENDPOINT_URL: endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: join(folder, 'config'),
    AWS_SHARED_CREDENTIALS_FILE: join(folder, 'credentials'),
    AWS_REGION: 'eu-west-1',
    AWS_ACCESS_KEY_ID: 'KEY',
    AWS_SECRET_ACCESS_KEY: 'secret',
    XDG_STATE_HOME: join(folder, 'state'),
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);

  const file = (content = FILE, name = 'web.yaml') => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  return { endpoint, folder, requests, file, called: () => requests.map((request) => request.route) };
}

/** Runs the CLI in this process, on a clock that never waits. With `typed`, it runs on a terminal. */
export async function drover(args, { typed } = {}) {
  const [stdin, stdout, stderr] = [0, 1, 2].map(() => Object.assign(new PassThrough(), { isTTY: typed !== undefined }));
  stdin.end(typed);
  const output = Promise.all([text(stdout), text(stderr)]);
  let now = Date.parse(START);
  const clock = { now: () => now, sleep: async (milliseconds) => void (now += milliseconds) };
  const terminal = new Terminal({ stdin, stdout, stderr, env: process.env, on() {}, exit() {} });
  const status = await run(args, { terminal, clock, env: process.env });
  for (const stream of [stdout, stderr]) stream.end();
  const [out, err] = await output;
  return { status, stdout: out, stderr: err };
}
