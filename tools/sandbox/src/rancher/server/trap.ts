import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { Answer, Request } from '../http.ts';

const ARMED = '/run/rancher-trap';
const SPRUNG = '/run/rancher-trap.sprung';
const LOST: Answer = { status: 502, body: 'Bad Gateway' };

/**
 * Lets a test stop a client after any of its calls. With a number N in /run/rancher-trap, the Nth call from then on to
 * login, tokens, users or settings takes effect, loses its answer and is named in /run/rancher-trap.sprung. No such
 * call gets through until that file is removed.
 */
export async function withTrap({ method, url }: Request, work: () => Promise<Answer>): Promise<Answer> {
  if (!/^\/(v1-public|v3\/(tokens|users|settings))/.test(url.pathname)) return work();
  if (existsSync(SPRUNG)) return LOST;
  const answer = await work();
  if (!existsSync(ARMED)) return answer;
  const left = Number(readFileSync(ARMED, 'utf8')) - 1;
  writeFileSync(ARMED, String(left));
  if (left > 0) return answer;
  rmSync(ARMED);
  writeFileSync(SPRUNG, `${method} ${url.pathname}`);
  return LOST;
}
