import { createHash, randomBytes } from 'node:crypto';
import { createMessage, generateKey, sign } from 'openpgp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { logs } from '../../software/logs/logs.ts';
import { stackSettings } from '../../testing/settings.ts';
import { pinPackages } from './packages.ts';

const [maker, stranger] = await Promise.all(
  ['maker', 'stranger'].map((name) => generateKey({ userIDs: [{ name }], format: 'object' })),
);
const PACKAGE = randomBytes(300_000);

/** Pins the CloudWatch agent from a stand-in for a mirror. */
async function pin({ signer = maker, served = PACKAGE, format = 'binary', lacks = 'nothing', status = 404 } = {}) {
  const message = await createMessage({ binary: PACKAGE });
  const signature = await sign({ message, signingKeys: signer.privateKey, detached: true, format });
  const fetching = vi.spyOn(globalThis, 'fetch').mockImplementation(async (url: string) => {
    if (!url.startsWith('http://127.0.0.1/agent/') || url.endsWith(lacks)) return new Response('', { status });
    if (url.endsWith('.gpg')) return new Response(maker.publicKey.armor() + stranger.publicKey.armor());
    return new Response(url.endsWith('.sig') ? signature : served);
  });
  onTestFinished(() => fetching.mockRestore());
  const settings = { ...stackSettings(), mirrors: { 'cloudwatch-agent': 'http://127.0.0.1/agent' } };
  const packages = { ...logs.release.packages, fingerprint: maker.publicKey.getFingerprint().toUpperCase() };
  return pinPackages(settings, packages, '1.2.3b4', ['arm64']);
}

test.each(['binary', 'armored'])('both packages are pinned by their SHA-256, given a %s signature', async (format) => {
  const sha256 = createHash('sha256').update(PACKAGE).digest('hex');
  expect((await pin({ format })).archives).toEqual({
    arm64: {
      url: 'http://127.0.0.1/agent/ubuntu/arm64/1.2.3b4/amazon-cloudwatch-agent.deb',
      sha256,
      rpm: { url: 'http://127.0.0.1/agent/amazon_linux/arm64/1.2.3b4/amazon-cloudwatch-agent.rpm', sha256 },
    },
  });
});

test.each([
  ['was changed', { served: Buffer.concat([PACKAGE, Buffer.from('!')]) }, 'SIGNATURE_INVALID'],
  ['another key on the mirror has signed', { signer: stranger }, 'SIGNATURE_INVALID'],
  ['has no signature', { lacks: '.rpm.sig' }, 'RELEASE_NOT_FOUND'],
  ['is missing', { lacks: '.deb' }, 'RELEASE_NOT_FOUND'],
])('a package that %s is refused', async (_, fault, code) => {
  await expect(pin(fault)).rejects.toMatchObject({ failure: { code } });
});

test('an outage of the site is tried again', async () => {
  await expect(pin({ lacks: '.deb', status: 503 })).rejects.toMatchObject({ name: 'TransientError' });
});
