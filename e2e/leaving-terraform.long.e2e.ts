import { EC2 } from '@aws-sdk/client-ec2';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, fileOf, leaks, ok, remove } from './testing/clusters.ts';
import { createDomain } from './testing/exposed.ts';
import { startSandbox, type Sandbox } from './testing/sandbox.ts';
import { terraformPlan } from './testing/terraform.ts';

// Terraform and its AWS provider are real here. The hosts are simulated, and AWS is the sandbox's stand-in.
let sandbox: Sandbox;
beforeAll(async () => void (sandbox = await startSandbox({ hosts: 'simulated' })));
afterAll(() => sandbox?.stop());

const TEMPLATE = 'a "${b}" $${c} %{d} \\e';

const shop = (domain: object, dbCount: number) => ({
  version: 1,
  name: 'shop',
  tags: { note: TEMPLATE },
  network: { create: { cidr: '10.8.0.0/16', zones: 1, dnsServers: ['10.8.0.2'] } },
  logs: {},
  nomad: { csi: { ebs: { volumes: { orders: { size: 1 } } } } },
  groups: {
    server: { count: 1, roles: ['consul-server', 'nomad-server', 'vault-server'] },
    client: { count: 1, roles: ['nomad-client'] },
    db: {
      count: dbCount,
      volumes: { data: { size: 2, mount: '/data', backup: true } },
      iam: { statements: [{ Effect: 'Allow', Action: 's3:GetObject', Resource: 'arn:aws:s3:::b/${aws:userid}/*' }] },
    },
    edge: { count: 1, elasticIp: true, expose: { web: { port: 443, targetPort: 80, ...domain } } },
  },
});

const KUBE = {
  version: 1,
  name: 'kube',
  backups: { every: 'never' },
  rancher: { hostname: 'rancher.example.org' },
  groups: { server: { count: 1, roles: ['rancher-server'] } },
};

async function release(name: string) {
  const folder = join(sandbox.directory, `${name}-released`);
  return { folder, said: await ok(sandbox.drover(['release', name, '--yes', '--dir', folder])) };
}

/** Names each resource that Terraform would do more to than import it, with the arguments that differ. */
const beyondImport = (changes) =>
  changes
    .filter(({ change }) => !change.importing || change.actions.join() !== 'no-op')
    .map(({ address, change: { actions, before, after } }) => {
      const differing = Object.keys({ ...before, ...after }).filter(
        (key) => !isDeepStrictEqual(before?.[key], after?.[key]),
      );
      return `${actions} ${address}: ${differing.map((key) => JSON.stringify([key, before?.[key], after?.[key]]))}`;
    });

/** The ids of all that has the cluster's tag in EC2, but for what comes with an instance. */
async function taggedIds(name: string) {
  const [ec2, Filters] = [new EC2(sandbox.aws), [{ Name: 'tag:drover:cluster', Values: [name] }]];
  const { Reservations } = await ec2.describeInstances({ Filters });
  return [
    ...Reservations.flatMap(({ Instances }) => Instances).flatMap((one) =>
      one.State.Name === 'running' ? one.InstanceId : [],
    ),
    ...(await ec2.describeVolumes({ Filters })).Volumes.flatMap((one) =>
      one.Attachments[0]?.DeleteOnTermination ? [] : one.VolumeId,
    ),
    ...(await ec2.describeSnapshots({ Filters })).Snapshots.map(({ SnapshotId }) => SnapshotId),
    ...(await ec2.describeSecurityGroups({ Filters })).SecurityGroups.map(({ GroupId }) => GroupId),
    ...(await ec2.describeSubnets({ Filters })).Subnets.map(({ SubnetId }) => SubnetId),
    ...(await ec2.describeAddresses({ Filters })).Addresses.map(({ AllocationId }) => AllocationId),
  ];
}

test('Terraform imports all of two released clusters unchanged, also after a namesake has come and gone', async () => {
  const { fields } = await createDomain(sandbox, 'shop', 'example.com');
  await Promise.all([apply(sandbox, fileOf(sandbox, shop(fields, 2))), apply(sandbox, fileOf(sandbox, KUBE))]);
  await apply(sandbox, fileOf(sandbox, shop(fields, 1)), '--allow-remove');
  const owned = await taggedIds('shop');

  const [{ folder, said }, kube] = await Promise.all([release('shop'), release('kube')]);
  expect(said).toMatch(/The first node certificate, on shop-\w+-1: 20\d\d-/);
  expect(said).toContain('permissions boundary');
  const written = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  expect(new Set(written.map(({ mode }) => mode & 0o777))).toEqual(new Set([0o600, 0o700]));
  const read = (name: string) => readFileSync(join(folder, name), 'utf8').trim().split('\n');
  expect(read('vault-recovery-keys')).toHaveLength(5);
  expect(await leaks(sandbox, [...read('vault-recovery-keys'), read('ca-key.pem')[1]])).toEqual([]);
  expect((await sandbox.api('GET', '/v1/clusters')).body.clusters).toEqual([]);
  expect((await sandbox.api('GET', '/v1/volumes')).body.volumes).toEqual([]);

  const { db } = shop(fields, 2).groups;
  await apply(sandbox, fileOf(sandbox, { version: 1, name: 'shop', groups: { db } }));
  await remove(sandbox, 'shop', '--delete-volumes');

  const changes = [
    ...(await terraformPlan(sandbox, join(folder, 'terraform'))),
    ...(await terraformPlan(sandbox, join(kube.folder, 'terraform'))),
  ];
  expect(beyondImport(changes)).toEqual([]);
  expect(changes.map(({ change }) => change.importing.id)).toEqual(expect.arrayContaining(owned));
  expect(changes.find(({ type }) => type === 'aws_vpc').change.after.tags.note).toBe(TEMPLATE);
  const types = `cloudwatch_log_group ebs_snapshot ebs_volume eip eip_association iam_instance_profile iam_role
    iam_role_policy iam_role_policy_attachment instance internet_gateway kms_alias kms_key lb lb_listener lb_target_group
    lb_target_group_attachment nat_gateway route route53_record route53_zone route_table route_table_association
    security_group security_group_rule subnet volume_attachment vpc vpc_dhcp_options vpc_dhcp_options_association`;
  expect(new Set(changes.map(({ type }) => type))).toEqual(new Set(types.split(/\s+/).map((type) => `aws_${type}`)));
});
