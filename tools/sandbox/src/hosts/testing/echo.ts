import type { Action, HttpAction } from '@drover/core/model';
import type { Program } from '../simulated/program.ts';

// One small server, twice: for container hosts and as a model. /NNN answers with that status, and every answer tells
// what was asked and the setting that the server read at its start or last reload.
export const ECHO_PORT = 8099;
const SETTING = '/etc/echo/setting';

const SERVER = `
import http.server, json, signal, socketserver
def load(*_):
    global setting
    setting = open('${SETTING}').read()
    if setting == 'broken': raise SystemExit('the setting is broken')
class Echo(http.server.BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get('content-length', 0))).decode()
        self.send_response(int(self.path[1:4]))
        self.end_headers()
        self.wfile.write(json.dumps([setting, self.command, self.headers.get('x-token', ''), body]).encode())
    do_GET = do_PUT = answer
load()
signal.signal(signal.SIGHUP, load)
socketserver.TCPServer.allow_reuse_address = True
socketserver.TCPServer(('', ${ECHO_PORT}), Echo).serve_forever()
`;

const UNIT = `[Service]
ExecStartPre=/bin/sh -c 'if grep -q broken ${SETTING}; then echo the setting is broken; sleep 0.1; exit 1; fi'
ExecStart=/usr/bin/python3 /etc/echo/server.py
ExecReload=/bin/sh -c 'kill -HUP $MAINPID'
[Install]
WantedBy=multi-user.target
`;

export const installEcho: Action[] = [
  { do: 'file', path: '/etc/echo/server.py', content: SERVER, mode: '0644' },
  { do: 'file', path: '/etc/systemd/system/echo-server.service', content: UNIT, mode: '0644' },
];

export const echoSetting = (content: string, then?: 'restart' | 'reload'): Action => ({
  do: 'file',
  path: SETTING,
  content,
  mode: '0644',
  onChange: then && { unit: 'echo-server', then },
});

export const startEcho: Action = { do: 'unit', name: 'echo-server', state: 'started' };

export const get = (path: string, more: Partial<HttpAction> = {}, host = '127.0.0.1'): HttpAction => ({
  do: 'http',
  method: 'GET',
  url: `http://${host}:${ECHO_PORT}${path}`,
  ...more,
});

export const awaitEcho = (text: string) => get('/200', { until: { status: [200], contains: { text }, seconds: 120 } });

export function echoModel(): Program {
  const settings = new Map<string, string | undefined>();
  const load: Program['start'] = (host) => {
    if (host.readFile(SETTING) === 'broken') throw new Error('the setting is broken');
    settings.set(host.instanceId, host.readFile(SETTING));
  };
  return {
    name: 'echo-server',
    start: load,
    reload: load,
    http(host, { url, method, headers, body }) {
      if (url.port !== String(ECHO_PORT)) return undefined;
      const answer = [settings.get(host.instanceId), method, headers['x-token'] ?? '', body];
      return { status: Number(url.pathname.slice(1)), body: JSON.stringify(answer) };
    },
  };
}
