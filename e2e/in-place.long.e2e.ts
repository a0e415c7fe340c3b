import { afterAll, beforeAll, describe, test } from 'vitest';
import { apply, asOperator, eventually, fileOf, ok, statusOf } from './testing/clusters.ts';
import { busyboxJob } from './testing/nomad.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'containers' })));
afterAll(() => sandbox?.stop());

const BOOT_ID = 'cat /proc/sys/kernel/random/boot_id';

/** Installs a stand-in for an old release of a package of the mirror. As a kernel does, its upgrade asks for a reboot. */
const OLD_PACKAGE = `mkdir -p /root/old/DEBIAN && cd /root/old/DEBIAN
printf 'Package: busybox-static\\nVersion: 0.1\\nArchitecture: all\\nMaintainer: Test\\nDescription: Old\\n' >control
printf '#!/bin/sh\\ntouch /run/reboot-required\\n' >postrm && chmod 755 postrm .
dpkg-deb --build /root/old /root/old.deb && dpkg -i /root/old.deb`;

describe('a database', { concurrent: true }, () => {
  /** memcached stands in for the database. */
  const ASK = `exec 3<>/dev/tcp/127.0.0.1/11211; printf 'stats settings\\r\\nquit\\r\\n' >&3; grep -a 'STAT maxconns ' <&3`;
  const settings = (text: string) => ({ content: `-u memcache\n-l 127.0.0.1\n${text}\n`, restart: ['memcached'] });
  const first = {
    packages: ['memcached', 'jq'],
    configFiles: { '/etc/memcached.conf': settings('-c 100'), '/srv/data/old.conf': 'old' },
    writeFiles: [{ path: '/etc/shells', content: '/first\n', append: true }],
    runcmd: ['echo ran >>/root/runs'],
  };
  const second = {
    ...first,
    packages: ['memcached', 'tinyproxy'],
    configFiles: {
      '/etc/memcached.conf': settings('-c 200'),
      '/etc/systemd/system/idle.service':
        '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target',
    },
    writeFiles: [
      { path: '/etc/shells', content: '/second\n', append: true },
      {
        path: "/srv/data/it's/$new",
        content: '${DROVER_GROUP}',
        nodeEnv: true,
        owner: 'tinyproxy',
        permissions: '0640',
      },
    ],
    services: ['idle'],
  };
  const file = (cloudInit: object, more = {}) => {
    const volumes = { data: { size: 1, mount: '/srv/data' } };
    const pg = { instanceType: 'm5.large', volumes, healthCheck: ['bash', '-c', ASK], cloudInit, ...more };
    return fileOf(sandbox, { name: 'db', deletionProtection: true, groups: { pg } });
  };
  const STATE = `${ASK}; cat /root/runs /srv/data/*/*; echo; ls -I lost+found /srv/data; stat -c '%U %a' /srv/data/*/*
    grep -E 'first|second' /etc/shells; systemctl is-active idle; command -v jq tinyproxy; true`;
  const CHANGED = "STAT maxconns 200\r\nran\npg\nit's\ntinyproxy 640\n/second\nactive\n/usr/bin/tinyproxy\n";

  test('keeps its instance through a new config, a new type and a patch', { timeout: 600_000 }, async ({ expect }) => {
    const on = (script: string, node = 1) => ok(sandbox.exec(`db-pg-${node}`, script));
    const view = async () => (await statusOf(sandbox, 'db')).nodes[0];
    await apply(sandbox, file(first));
    const { instanceId, privateIp } = await view();
    await on('echo mine >/root/kept');

    await apply(sandbox, file(second));
    expect.soft(await on(STATE)).toBe(CHANGED);

    const broken = { ...second, configFiles: { ...second.configFiles, '/etc/memcached.conf': settings('--nonsense') } };
    const failed = await sandbox.drover(['apply', file(broken), '--yes']);
    expect.soft(failed.stderr).toMatch(/db-pg-1 could not restart memcached\.service[^]*nonsense/);

    await apply(sandbox, file(second, { instanceType: 'c5.xlarge', count: 2 }), '--allow-downtime');
    expect.soft([await on(STATE), await on(STATE, 2)]).toEqual([CHANGED, CHANGED]);

    await on(OLD_PACKAGE);
    const before = [await on(BOOT_ID), await on(BOOT_ID, 2)];
    await ok(sandbox.drover(['patch', 'db', '--yes']));
    expect.soft([(await on(BOOT_ID)) === before[0], (await on(BOOT_ID, 2)) === before[1]]).toEqual([false, true]);
    expect(await on('busybox cat /root/kept')).toBe('mine\n');
    expect.soft(await on(STATE)).toBe(CHANGED);
    expect(await view()).toMatchObject({ instanceId, privateIp, instanceType: 'c5.xlarge' });

    await on('touch /run/reboot-required', 2);
    await ok(sandbox.drover(['sandbox', 'check']));
    expect(await ok(sandbox.drover(['status', 'db']))).toContain('Updates wait for a reboot on db-pg-2.');
  });
});

describe('a Nomad client', { concurrent: true }, () => {
  test('is drained for a patch, and runs its job again after the reboot', { timeout: 600_000 }, async ({ expect }) => {
    const web = busyboxJob('web', 'echo up >/local/index.html; exec httpd -f -p 20080 -h /local', {
      group: 'network {\nport "http" { static = 20080 }\n}\nmigrate { min_healthy_time = "1s" }',
    });
    const groups = { all: { count: 1, roles: ['consul-server', 'nomad-server', 'nomad-client'] } };
    const nomad = { jobs: [{ content: web }], drainTimeout: 20 };
    await apply(sandbox, fileOf(sandbox, { name: 'one', backups: { every: 'never' }, nomad, groups }));
    const run = await asOperator(sandbox, 'one');
    await ok(sandbox.exec('one-all-1', OLD_PACKAGE));
    const before = await ok(run('one-all-1', BOOT_ID));

    const { stderr, status } = await sandbox.drover(['patch', 'one', '--yes', '--allow-downtime']);
    expect(status, stderr).toBe(0);
    expect(stderr).toMatch(/Draining one-all-1[^]*Rebooting one-all-1/);
    expect(await ok(run('one-all-1', BOOT_ID))).not.toBe(before);
    expect(await eventually(() => run('one-all-1', 'curl -fsS "http://$DROVER_IP:20080/"'), 90)).toBe('up\n');
  });
});
