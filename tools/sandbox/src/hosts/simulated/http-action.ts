import { waitFor, type Handler } from './action.ts';
import { Failure } from './failure.ts';
import type { Host } from './host.ts';
import type { HttpRequest, HttpResponse } from './program.ts';

/** A name may have several addresses in /etc/hosts, and curl tries each. */
function addressesOf({ files, view }: Host, name: string): readonly string[] {
  if (/^[\d.]+$/.test(name)) return [name];
  const entries = (files.read('/etc/hosts') ?? '').split('\n').map((line) => line.split(' '));
  const listed = entries.flatMap(([ip = '', ...names]) => (ip !== '#' && names.includes(name) ? ip : []));
  return listed.length > 0 ? listed : view.resolve(name);
}

export async function ask(host: Host, request: HttpRequest): Promise<HttpResponse> {
  const { hostname, port: given, protocol } = request.url;
  const port = Number(given || (protocol === 'https:' ? 443 : 80));
  for (const ip of addressesOf(host, hostname)) {
    const target = host.world.reach(host, ip, port, 'tcp')?.view;
    for (const program of host.world.programs) {
      const response = target?.isActive(program.name) && program.http?.(target, request);
      if (response) return response;
    }
  }
  return { status: 0, body: `curl: (7) Failed to connect to ${hostname} port ${port}\n` };
}

export const http: Handler = async (turn, given) => {
  const [method = '', url = '', headerLines = '', , inline = '', caFile, expected, discard, ...until] = given;
  const [awaited, text = '', times, seconds, bodyFile, saveTo] = until;
  const { host } = turn;
  const body = bodyFile ? (host.files.read(bodyFile) ?? '') : inline;
  const named = [...headerLines.matchAll(/^([^:]+): (.*)\n/gm)];
  const headers = Object.fromEntries(named.map(([, name = '', value = '']) => [name.toLowerCase(), value]));
  const isAmong = (statuses: string) => statuses.split(' ').includes(String(answer.status));

  let answer: HttpResponse = { status: 0, body: '' };
  await waitFor(turn, Number(seconds), async () => {
    const ca = caFile ? host.files.read(caFile) : undefined;
    answer =
      caFile && ca === undefined
        ? { status: 0, body: `curl: (77) error setting certificate file: ${caFile}\n` }
        : await ask(host, { method, url: new URL(url), headers, body, ca, from: host.view });
    return (
      !awaited || (isAmong(awaited) && (text === '' || answer.body.split(text).length > Math.max(1, Number(times))))
    );
  });

  const { status, body: output } = answer;
  const succeeded = status >= 200 && status < 300;
  if (expected && !isAmong(expected)) {
    const outcome = status === 0 ? 'got no answer' : `answered ${status}`;
    throw new Failure('HTTP_FAILED', `${method} ${url.split('?')[0]} ${outcome}.`, succeeded ? '' : output);
  }
  if (saveTo && succeeded) host.files.write(saveTo, output);
  return { status, output: (discard || saveTo) && succeeded ? '' : output };
};
