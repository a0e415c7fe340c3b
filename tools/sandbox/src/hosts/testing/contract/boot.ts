import { createAuthority, issueCertificate } from '@drover/core/crypto';
import { FAILURE_PATH, type Action } from '@drover/core/model';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import type { TestNode } from '../rig.ts';
import { file, shell, type Contract } from './fixture.ts';

export const boot: Contract = (real, fixture, isPair) => {
  let node: TestNode, xen: TestNode;
  beforeAll(() => void ({ node, xen } = fixture()));

  test('user-data reaches a stage only after its gate, and a waiting task holds up no other', async () => {
    await node.run({ do: 'await-stage', stage: 'packages', seconds: 600 });
    const early = await node.ask({ do: 'await-stage', stage: 'files', seconds: 0 });
    expect(early.failure?.code).toBe('STAGE_TIMED_OUT');

    const waiting = node.run(file('/tmp/first', ''), { do: 'await-stage', stage: 'done', seconds: 600 });
    await node.run(...(['volumes', 'software', 'joined'] as const).map((gate) => ({ do: 'open-gate', gate }) as const));
    expect(await waiting).toEqual(['', '']);
  });

  if (isPair)
    test('a failure of user-data is reported with its command and output', async () => {
      const failure = file(FAILURE_PATH, 'make install\nno such target\n');
      const reply = await xen.ask(failure, { do: 'await-stage', stage: 'done', seconds: 60 });
      expect(reply.failure).toEqual({
        code: 'USER_DATA_FAILED',
        message: 'User-data failed at: make install',
        log: 'no such target\n',
      });
    });

  test('identity names the node and writes node.env', async () => {
    const env = { DROVER_IP: node.privateIp, NOTE: `a b'"$c\\` };
    await node.run({ do: 'identity', hostname: 'old', env }, { do: 'identity', hostname: 'shop-web-1', env });
    expect(await node.read('/etc/hostname')).toBe('shop-web-1\n');
    expect((await node.read('/etc/hosts'))?.match(/^10\..*/gm)).toEqual([`${node.privateIp} shop-web-1`]);
    expect(await node.read('/etc/drover/node.env')).toContain(`DROVER_IP=${node.privateIp}\n`);
    if (real) expect(await shell(node, '. /etc/profile; uname -n; printenv NOTE')).toBe(`shop-web-1\n${env.NOTE}\n`);
  });

  test('a node keeps its keys, and its request gets a certificate for its own key', async () => {
    const tlsKey: Action = { do: 'tls-key', path: '/etc/app/tls/key.pem', owner: 'app' };
    const [, , first, key] = await node.run({ do: 'user', name: 'app' }, { do: 'user', name: 'app' }, tlsKey, {
      do: 'envelope-key',
    });
    const [second] = await node.run(tlsKey);
    expect(key).toBe(node.envelopeKey);
    if (isPair) expect(key).not.toBe(xen.envelopeKey);

    const authority = await createAuthority('contract', Date.now());
    const privateKey = createPrivateKey((await node.read('/etc/app/tls/key.pem'))!);
    for (const csr of [first!, second!]) {
      const { pem } = await issueCertificate(authority, { csr, names: ['app'], now: Date.now() });
      expect(new X509Certificate(pem).checkPrivateKey(privateKey)).toBe(true);
    }
    if (real)
      expect(await shell(node, 'stat -c %a:%U:%G /etc/app/tls/key.pem /var/lib/drover/keys/*')).toBe(
        '600:app:app\n600:root:root\n',
      );
  });
};
