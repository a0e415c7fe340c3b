import { containerHosts } from '@drover/sandbox/hosts/containers/index';
import type { HostNetwork, HostSpec } from '@drover/sandbox/hosts/hosts';
import { startMirror } from '@drover/sandbox/mirror/mirror';
import { expect, vi } from 'vitest';

const ANYWHERE = [{ protocol: 'all', cidrs: ['0.0.0.0/0'] }] as const;

export type BareHosts = Awaited<ReturnType<typeof startBareHosts>>;
export type BareHost = Awaited<ReturnType<BareHosts['boot']>>;

/** Container hosts with no cloud and no control plane, for tests of what a machine does with its user-data. */
export async function startBareHosts() {
  const log = (line: string) => console.error(line);
  const mirror = await startMirror({ hosts: 'containers', log });
  const hosts = await containerHosts({ mirrorUrl: mirror.url, log });
  const networks = new Map<string, HostNetwork>();

  async function boot(userData: Buffer | undefined, { internet = true, disks = [] as HostSpec['disks'] } = {}) {
    const number = networks.size + 10;
    const [id, ip] = [`i-${String(number).padStart(17, '0')}`, `10.9.0.${number}`];
    networks.set(id, { ingress: ANYWHERE, egress: ANYWHERE, internet });
    await hosts.setNetwork(networks);
    const place = { region: 'us-east-1', zone: 'us-east-1a', vpcId: 'vpc-1', privateIp: ip };
    await hosts.launch({ instanceId: id, image: 'bare', bus: 'nvme', ...place, userData, disks });

    /** Runs a script that must succeed, and returns its output. */
    async function sh(script: string, input?: string): Promise<string> {
      const { exitCode, stdout, stderr } = await hosts.exec(id, ['sh', '-ec', script], { input });
      expect(exitCode, `${script}\n${stdout}${stderr}`).toBe(0);
      return stdout;
    }

    async function until(condition: string): Promise<void> {
      const explain = 'cat /var/lib/drover/boot/failed; tail -n 40 /var/log/cloud-init-output.log; false';
      await vi.waitFor(() => sh(`${condition} || { set +e; ${explain}; }`), { timeout: 90_000, interval: 150 });
    }

    return { id, ip, sh, until, reboot: () => hosts.reboot(id) };
  }

  async function stop() {
    await hosts.close();
    await mirror.close();
  }

  return { hosts, mirror, boot, stop };
}
