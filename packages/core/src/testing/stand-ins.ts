import { onTestFinished, vi } from 'vitest';
import * as replyKeys from '../crypto/reply-key.ts';
import * as releases from '../resources/lookup/releases.ts';

const { createReplyKey } = replyKeys;
const keys: Promise<replyKeys.ReplyKey>[] = [];

/** Making an RSA key takes longer than building a cluster, so tests share their first key, their second and so on. */
export const sharedKey = (index: number) => (keys[index] ??= createReplyKey());

/** For the rest of the test, RSA keys are the shared ones from the second on, and no release is looked up. */
export function useStandIns() {
  let made = 0;
  const archive = (program: string) => ({ url: `http://127.0.0.1/${program}.zip`, sha256: '0'.repeat(64) });
  const spies = [
    vi.spyOn(replyKeys, 'createReplyKey').mockImplementation(() => sharedKey(++made)),
    vi.spyOn(releases, 'pinRelease').mockImplementation(async (_source, program, version, architectures) => ({
      version,
      archives: Object.fromEntries(architectures.map((name) => [name, archive(program)])),
    })),
    vi.spyOn(releases, 'pinUnsigned').mockImplementation(async (_locate, version, architectures) => ({
      version,
      archives: Object.fromEntries(architectures.map((name) => [name, archive('program')])),
    })),
  ];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
}

/** For the rest of the test, gives a piece of software these capabilities in place of its own. */
export function lend(software: object, capabilities: object) {
  const own = Object.fromEntries(Object.keys(capabilities).map((name) => [name, software[name]]));
  Object.assign(software, capabilities);
  onTestFinished(() => void Object.assign(software, own));
}
