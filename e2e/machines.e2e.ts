import { readFileSync } from 'node:fs';
import { EC2 } from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { apply, eventually, example, fileOf, leftovers, ok, reboot, remove, statusOf } from './testing/clusters.ts';
import { createCorpVpcs } from './testing/corp-vpc.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';

let sandbox: Sandbox;
let ec2: EC2;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 'containers' });
  ec2 = new EC2(sandbox.aws);
  await createCorpVpcs(sandbox.aws);
});
afterAll(() => sandbox?.stop());

const on = (node: string, script: string) => ok(sandbox.exec(node, `set -e; ${script}`));
const cloudInitDone = (node: string) => eventually(() => sandbox.exec(node, 'test -e /run/cloud-init/result.json'));

async function failedApply(file: string) {
  const { status, stdout, stderr } = await sandbox.drover(['apply', file, '--yes', '--json']);
  expect(status, stderr).toBe(1);
  return JSON.parse(stdout).operation.failure;
}

test('examples/node-groups.yaml: names, addresses and disks on both device styles, also after a reboot', async () => {
  await apply(sandbox, example('node-groups.yaml'));
  const { state, nodes } = await statusOf(sandbox, 'ops');
  const byName = Object.fromEntries(nodes.map((node) => [node.name, node]));
  const [nfs, proxy] = [byName['ops-nfs-1'], byName['ops-proxy-1']];
  expect([state, nodes.length, proxy.privateIp]).toEqual(['ready', 9, '10.20.4.10']);
  expect(['ops-lab-1', 'ops-lab-2'].map((name) => byName[name].privateIp.slice(0, 8)).sort()).toEqual([
    '10.30.1.',
    '10.30.3.',
  ]);
  await on('ops-appliance-1', 'test ! -e /var/lib/drover -a ! -e /etc/drover');

  async function check(some) {
    for (const { name, group, privateIp, zone } of some) {
      const facts = `. /etc/drover/node.env; echo $(uname -n) $(getent hosts ${name}) $(ip -4 -br address show eth0 | grep -oE '[0-9.]{7,}')
        echo $DROVER_CLUSTER $DROVER_GROUP $DROVER_NODE $DROVER_INDEX $DROVER_IP $DROVER_ZONE`;
      expect(await on(name, facts)).toBe(
        `${name} ${privateIp} ${name} ${privateIp}\nops ${group} ${name} ${name.at(-1)} ${privateIp} ${zone}\n`,
      );
    }
    expect(nfs.volumes.map(({ size }) => size).sort()).toEqual([256, 64, 64]);
    for (const { path, volumeId, size } of nfs.volumes) {
      expect(path).toBe(`/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${volumeId.replace('-', '')}`);
      expect(await on(nfs.name, `blockdev --getsize64 ${path}; blkid -p ${path} || echo $?`)).toBe(
        `${size * 2 ** 30}\n2\n`,
      );
    }
    expect(await on(proxy.name, 'findmnt -rno SOURCE,FSTYPE /var/cache/proxy')).toBe('/dev/xvdf ext4\n');
  }
  await check(nodes.filter(({ group }) => group !== 'appliance'));
  await on(proxy.name, 'echo kept > /var/cache/proxy/file');
  await reboot(sandbox, [nfs, proxy]);
  await check([nfs, proxy]);
  expect(await on(proxy.name, 'cat /var/cache/proxy/file')).toBe('kept\n');

  await remove(sandbox, 'ops', '--delete-volumes');
  expect(await leftovers(sandbox, 'ops')).toEqual([]);
});

describe.concurrent('small clusters', () => {
  test("examples/user-data.yaml: each file's bytes, mode and owner, also after a reboot", async () => {
    await apply(sandbox, example('user-data.yaml'));
    const { nodes } = await statusOf(sandbox, 'files');
    const included = (name: string) => readFileSync(example(`files/${name}`), 'utf8');
    const files = {
      '/etc/cron.d/report': '644 root:root\n*/5 * * * * root /opt/report.sh\n',
      '/etc/systemd/system/ledger.service': `644 root:root\n${included('ledger.service')}`,
      '/etc/ledger.conf': `644 root:root\n${included('ledger.conf').replace('${site}', 'north')}`,
      '/opt/report.sh': '755 root:root\n#!/bin/sh\nsystemctl is-active ledger > /opt/data/ledger/report\n',
      '/etc/ledger.key': '600 nobody:nogroup\nexample\n',
      '/etc/extra': '644 root:root\nfrom a part\n',
      // endcmd wrote this into what runcmd made on the volume, while the service was active.
      '/opt/data/ledger/report': '644 root:root\nactive\n',
    };
    async function check(boots: number) {
      for (const [path, expected] of Object.entries(files)) {
        expect(await on('files-app-1', `stat -c '%a %U:%G' ${path}; cat ${path}`)).toBe(expected);
      }
      const facts =
        'findmnt -no FSTYPE /opt/data; findmnt -no FSTYPE /var/scratch; systemctl is-active ledger; jq -n 1';
      expect(await on('files-app-1', `${facts}; cat /var/log/boots`)).toBe(
        `xfs\ntmpfs\nactive\n1\n${'booted\n'.repeat(boots)}`,
      );
    }
    await check(1);
    const written = await on('files-app-1', 'stat -c %y /opt/data/ledger/report');
    await reboot(sandbox, nodes);
    await check(2);
    expect(await on('files-app-1', 'cloud-init status >/dev/null; stat -c %y /opt/data/ledger/report')).toBe(written);
  });

  test('a failing command is named; the mended file keeps the volume, without which its service stays down', async ({
    expect,
  }) => {
    const file = (last: string) =>
      fileOf(sandbox, {
        name: 'mend',
        groups: {
          app: {
            volumes: {
              data: { size: 1, mount: '/srv/my data', owner: 'nobody', permissions: '0750', requiredBy: 'keeper' },
            },
            cloudInit: {
              configFiles: {
                '/srv/my data/me': { content: '${DROVER_NODE}\n', nodeEnv: true },
                '/etc/systemd/system/keeper.service':
                  '[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n',
              },
              runcmd: ['cd "/srv/my data"', 'echo ran >> runs', last],
              services: ['keeper'],
            },
          },
        },
      });
    expect(await failedApply(file('ls /nowhere'))).toMatchObject({
      code: 'USER_DATA_FAILED',
      node: 'mend-app-1',
      message: expect.stringContaining('ls /nowhere'),
      log: expect.stringContaining('No such file or directory'),
    });
    await apply(sandbox, file('true'));
    expect(await on('mend-app-1', 'cd "/srv/my data"; stat -c "%a %U" .; cat me runs')).toBe(
      '750 nobody\nmend-app-1\nran\nran\n',
    );

    const [{ instanceId, volumes }] = (await statusOf(sandbox, 'mend')).nodes;
    const stateOf = async () =>
      (await ec2.describeInstances({ InstanceIds: [instanceId] })).Reservations![0]!.Instances![0]!.State!.Name;
    const volumeState = async () =>
      (await ec2.describeVolumes({ VolumeIds: [volumes[0].volumeId] })).Volumes![0]!.State;
    await ec2.stopInstances({ InstanceIds: [instanceId] });
    await expect.poll(stateOf, { timeout: 60_000, interval: 250 }).toBe('stopped');
    await ec2.detachVolume({ VolumeId: volumes[0].volumeId });
    await expect.poll(volumeState, { timeout: 60_000, interval: 250 }).toBe('available');
    await ec2.startInstances({ InstanceIds: [instanceId] });
    await cloudInitDone('mend-app-1');
    const states = 'systemctl is-active multi-user.target amazon-ssm-agent keeper; ls -A "/srv/my data"';
    expect(await on('mend-app-1', states)).toBe('active\nactive\ninactive\n');
  });

  test('a new volume that turns out to hold something is named and left alone', async () => {
    const fill = 'until disk=$(ls /dev/disk/by-id/*_1); do sleep 0.2; done; mkfs.ext4 -q -L precious $disk';
    const app = { volumes: { data: { size: 1, mount: '/srv' } }, cloudInit: { bootcmd: [fill] } };
    const failure = await failedApply(fileOf(sandbox, { name: 'taken', groups: { app } }));
    const [{ volumes }] = (await statusOf(sandbox, 'taken')).nodes;
    expect(failure).toMatchObject({ code: 'VOLUME_NOT_BLANK', message: expect.stringContaining(volumes[0].volumeId) });
    expect(await on('taken-app-1', 'blkid -p -o value -s LABEL /dev/disk/by-id/*_1')).toBe('precious\n');
  });

  test('a node whose only way out is a proxy enrolls and installs its packages', async () => {
    const proxy = {
      privateIps: ['10.20.4.20'],
      ingress: [{ ports: 3128, cidrs: ['10.20.0.0/16'] }],
      cloudInit: {
        packages: ['tinyproxy'],
        configFiles: {
          '/etc/tinyproxy/tinyproxy.conf':
            'Port 3128\nPidFile "/run/tinyproxy/tinyproxy.pid"\nLogFile "/var/log/tinyproxy/log"\n',
        },
        services: ['tinyproxy'],
      },
    };
    await apply(
      sandbox,
      fileOf(sandbox, { name: 'gate', network: { vpc: 'managed', subnets: ['subnet_4'] }, groups: { proxy } }),
    );

    const inner = { name: 'inner', groups: { app: { cloudInit: { packages: ['jq'] } } } };
    const network = { vpc: 'managed', subnets: ['isolated'] };
    expect(await sandbox.drover(['plan', fileOf(sandbox, { ...inner, network })])).toMatchObject({ status: 2 });
    await apply(sandbox, fileOf(sandbox, { ...inner, network: { ...network, proxy: 'http://10.20.4.20:3128' } }));
    expect(
      await on('inner-app-1', 'jq -n 1; curl -sm 3 http://mirror.sandbox.test/debian/Release || echo cut off'),
    ).toBe('1\ncut off\n');
    expect(await on('gate-proxy-1', 'cat /var/log/tinyproxy/log')).toContain('/jq_');
  });
});
