import type { Action } from '@drover/core/model';
import { pinRelease } from '@drover/core/resources';
import { beforeAll, expect, test } from 'vitest';
import { BROKEN_VERSIONS, TAMPERED_MARKER, type Mirror } from '../../../mirror/mirror.ts';
import { VERSIONS } from '../../../programs/hashicorp.ts';
import type { TestNode } from '../rig.ts';
import { shell, type Contract } from './fixture.ts';

export const installing: Contract = (real, fixture) => {
  let mirror: Mirror, node: TestNode;
  beforeAll(() => void ({ mirror, node } = fixture()));

  const release = async (version: string): Promise<Action> => {
    const { archives } = await pinRelease(mirror.releases, 'consul', version, ['amd64']);
    return { do: 'release', program: 'consul', version, ...archives.amd64! };
  };

  test('an archive with the wrong checksum is never run', async () => {
    expect((await node.ask(await release(BROKEN_VERSIONS.checksum))).failure?.code).toBe('CHECKSUM_MISMATCH');
    await expect(node.read(TAMPERED_MARKER)).rejects.toThrow('No such file');
    await expect(node.read('/usr/local/bin/consul')).rejects.toThrow('No such file');
  });

  test('a release is downloaded once, on an image without unzip', async () => {
    const action = await release(VERSIONS.consul);
    await node.run(action, action);
    expect(mirror.requests.filter(({ path }) => path.endsWith(`${VERSIONS.consul}_linux_amd64.zip`))).toHaveLength(1);
    if (real) expect(await shell(node, 'consul version; ls /var/lib/drover')).toMatch(/^Consul v?1(?!.*download)/s);
    const missing = { ...action, version: '9.9.9', url: `${mirror.url}/absent.zip` } as Action;
    expect((await node.ask(missing)).failure?.code).toBe('DOWNLOAD_FAILED');
  });

  test('a tar archive is unpacked once, and only with the right checksum', async () => {
    const url = `${mirror.url}/cni/v1.6.2/cni-plugins-linux-amd64-v1.6.2.tgz`;
    const sha256 = (await (await fetch(`${url}.sha256`)).text()).slice(0, 64);
    const action: Action = { do: 'release', program: '/opt/cni/bin/bridge', version: '1.6.2', url, sha256 };
    expect((await node.ask({ ...action, sha256: '0'.repeat(64) })).failure?.code).toBe('CHECKSUM_MISMATCH');
    await expect(node.read(action.program)).rejects.toThrow('No such file');
    await node.run(action, action);
    expect(mirror.requests.filter(({ path }) => url.endsWith(path))).toHaveLength(2);
    if (real) expect(await shell(node, 'ls /opt/cni/bin')).toMatch(/^bridge\n[^~]*portmap\n$/);
  });

  test('packages come under the first name that exists, and only if their command is missing', async () => {
    await node.run({ do: 'packages', command: 'unzip', apt: ['absent|unzip'], dnf: ['unzip'] });
    expect(await node.run({ do: 'packages', command: 'unzip', apt: ['absent'], dnf: [] })).toEqual(['']);
    if (real) expect(await shell(node, 'command -v unzip')).toBe('/usr/bin/unzip\n');
  });
};
