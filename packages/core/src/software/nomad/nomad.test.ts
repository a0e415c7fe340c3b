import { describe, expect, it } from 'vitest';
import {
  clusterOf,
  configured,
  GROUPS,
  member,
  problemsIn,
  secrets,
  settingsOf,
  specOf,
} from '../kit/testing/cluster.ts';
import { consul } from '../registry.ts';
import { pluginJobs } from './csi/plugin-jobs.ts';
import { nomad } from './nomad.ts';

const withClient = (fields: object) => ({ groups: { ...GROUPS, client: { ...GROUPS.client, ...fields } } });
const controllerRights = (cluster) => nomad.aws.workloadRoles(cluster)['nomad.csi'].rights;
const withEbs = (ebs: object) => ({ nomad: { csi: { ebs } } });

it("the EBS driver's role allows the dry run from which it learns the most IOPS, and no real volume by that", () => {
  const cluster = clusterOf(withEbs({}));
  const conditions = controllerRights(cluster).map(({ Condition }) => Condition);
  expect(conditions).toContainEqual({
    StringEquals: { 'aws:RequestTag/CSIVolumeName': 'IopsLimitDryRun' },
    NumericEquals: { 'ec2:VolumeIops': '2147483647' },
  });
});

describe("Nomad's settings", () => {
  it('are secure, and give workloads identities', () => {
    expect(settingsOf(nomad, clusterOf(), 'server-1')).toMatchObject({
      acl: { enabled: true },
      tls: { http: true, rpc: true, verify_server_hostname: true },
      server: {
        encrypt: expect.any(String),
        bootstrap_expect: 3,
        server_join: { retry_join: ['shop-server-2', 'shop-server-3'] },
      },
      consul: { ssl: true, service_identity: { aud: ['consul.io'] }, task_identity: { aud: ['consul.io'] } },
    });
  });

  it('give a client neither the gossip key nor the name of a server', () => {
    const cluster = clusterOf({ nomad: { region: 'eu' } });
    expect(settingsOf(nomad, cluster, 'client-1').server).toBeUndefined();
    expect(
      nomad.tls.request(cluster, member(cluster, 'client-1')).names.filter((name) => name.endsWith('.nomad')),
    ).toEqual(['client.eu.nomad']);
  });

  it("hold a group's placement fields, dynamic ports and mounted volumes", () => {
    const volumes = {
      state: { size: 1, mount: '/opt' },
      logs: { size: 1, count: 2, mount: '/logs' },
      raw: { size: 1 },
    };
    const fields = { datacenter: 'edge', nodeClass: 'big', nodePool: 'gpu', meta: { rack: 7 }, volumes };
    const cluster = clusterOf({ ...withClient(fields), nomad: { dynamicPorts: { from: 30000, to: 30100 } } });
    const { datacenter, client } = settingsOf(nomad, cluster, 'client-1');
    expect(datacenter).toBe('edge');
    expect(client).toMatchObject({ node_class: 'big', node_pool: 'gpu', meta: { rack: '7' }, min_dynamic_port: 30000 });
    expect(client.host_volume).toEqual({ 'logs-1': { path: '/logs/1' }, 'logs-2': { path: '/logs/2' } });
    const rules = nomad.aws.ports(cluster.spec).filter((rule) => rule.ports.to === 30100);
    expect(rules).toMatchObject(
      ['tcp', 'udp'].map((protocol) => ({ protocol, groups: ['client'], sources: ['server', 'client'] })),
    );
  });

  it('allow privileged containers only with the CSI plugin', () => {
    expect(settingsOf(nomad, clusterOf(), 'client-1').plugin).toBeUndefined();
    expect(settingsOf(nomad, clusterOf(withEbs({})), 'client-1').plugin.docker.config.allow_privileged).toBe(true);
  });
});

it('keeps secrets out of what travels in the clear, out of arguments and out of files that others can read', () => {
  const policy = { policy: 'operator = "read"' };
  const cluster = clusterOf(withClient({ consulToken: policy }));
  const secret = /[0-9a-f]{8}-[0-9a-f]{4}-4|[\w+/]{43}=/;
  for (const software of [consul, nomad]) {
    for (const name of ['server-1', 'client-1']) {
      const node = member(cluster, name);
      expect(
        JSON.stringify([software.node.install(cluster, node), software.node.environment(cluster, node)]),
      ).not.toMatch(secret);
      const holders = configured(software, cluster, name).filter((action) => secret.test(JSON.stringify(action)));
      expect(holders.length).toBeGreaterThan(0);
      expect(holders.filter((action) => action.do !== 'http' && action.mode !== '0600')).toEqual([]);
    }
  }
  expect(JSON.stringify(configured(nomad, cluster, 'server-1'))).not.toContain(
    nomad.access.credentials(cluster, secrets).env.NOMAD_TOKEN,
  );
});

describe('the EBS plugin', () => {
  const jobsFor = (file: object) => {
    const cluster = clusterOf(file);
    return pluginJobs(cluster, cluster.spec.nomad.csi.ebs, 'v1').map(({ job }) => job);
  };

  it('is an unprivileged controller on two clients, and a privileged job on all', () => {
    const [controller, node] = jobsFor(withEbs({ mountDir: '/plug', node: { jobName: 'ebs-node' } }));
    expect([controller.ID, controller.Type, controller.TaskGroups[0].Count]).toEqual([
      'csi-plugin-controller-aws-ebs',
      'service',
      2,
    ]);
    expect(controller.TaskGroups[0].Tasks[0].Config).toEqual({
      image: 'public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1',
      args: ['controller', '--endpoint=unix:///plug/csi.sock', '--extra-tags=drover:cluster=shop,drover:cluster-id=c1'],
      network_mode: 'host',
    });
    expect([node.ID, node.Type, node.TaskGroups[0].Tasks[0].Config.privileged]).toEqual(['ebs-node', 'system', true]);
  });

  it('has one controller on one client', () => {
    expect(jobsFor({ ...withEbs({}), ...withClient({ count: 1 }) })[0].TaskGroups[0].Count).toBe(1);
  });

  it("lets the controller, and no node, touch only the volumes that this cluster's driver made, and make only encrypted ones", () => {
    const cluster = clusterOf(withEbs({}));
    expect(JSON.stringify(nomad.aws.rights(cluster, cluster.spec.groups.client))).not.toContain('ec2:');
    expect(nomad.aws.workloadRoles(clusterOf())).toEqual({});
    const onVolumes = controllerRights(cluster).filter(
      ({ Resource, Action }) => Resource.some((arn) => arn.endsWith(':volume/*')) && !Action.includes('ec2:CreateTags'),
    );
    const real = onVolumes.filter(({ Condition }) => Condition.NumericEquals?.['ec2:VolumeIops'] !== '2147483647');
    expect(real.map(({ Condition }) => Condition.Bool)).toEqual([{ 'ec2:Encrypted': 'true' }, undefined]);
    for (const { Condition } of real) {
      const tags = Object.keys(Condition.StringEquals).map((key) => key.replace(/^aws:\w+Tag\//, ''));
      expect(tags).toEqual(['drover:cluster', 'drover:cluster-id', 'ebs.csi.aws.com/cluster']);
    }
  });

  it("keeps every volume but the file's own with retain: false", () => {
    const spec = specOf(withEbs({ volumes: { cache: { size: 1, retain: false }, orders: { size: 1 } } }));
    const described = ['shop.c1.default.cache', 'shop.c1.default.orders', 'shop.c1.other.cache', 'cache'].map((tag) =>
      nomad.workloads.volumes.describe(spec, tag),
    );
    expect(described).toEqual([
      { name: 'cache', retain: false },
      { name: 'orders', retain: true },
      { name: 'other/cache', retain: true },
      { name: 'cache', retain: true },
    ]);
  });
});

it('plans what changed among the workloads, and warns of a volume that will be deleted', () => {
  const job = (source: string, count = 1) => ({ source, content: 'job "a" {}', vars: { count } });
  const before = specOf({
    nomad: { jobs: [job('a'), job('b')], csi: { ebs: { volumes: { cache: { size: 1, retain: false } } } } },
  });
  const after = specOf({ nomad: { jobs: [job('c'), job('a', 2)], csi: { ebs: { pluginId: 'new' } } } });
  expect(nomad.workloads.plan(before, before)).toEqual([]);
  expect(nomad.workloads.plan(before, after)).toMatchObject([
    { action: 'update', kind: 'CSI plugin', reason: 'pluginId changed' },
    { action: 'remove', name: 'cache', losesData: true, needs: ['delete-volumes'] },
    { action: 'create', name: 'c' },
    { action: 'update', name: 'a', reason: 'vars changed' },
    { action: 'remove', name: 'b' },
  ]);
});

it('accepts client fields that reach the servers through defaults, and its own output', () => {
  const spec = specOf({
    defaults: { nodeClass: 'big' },
    nomad: { csi: { ebs: {} }, jobs: [{ content: '{"Job":{"ID":"a"}}' }] },
  });
  expect(specOf(spec)).toEqual(spec);
});

it.each([
  [{ ...withEbs({}), groups: { server: GROUPS.server } }, 'nomad.csi.ebs: has no client'],
  [withEbs({ datacenters: ['far'] }), 'datacenters: names no datacenter that has a client'],
  [withEbs({ mountDir: '/local' }), "mountDir: cannot hold the plugin's socket"],
  [
    withEbs({ node: { jobName: 'a' }, controller: { jobName: 'a' } }),
    "jobName: is also the name of the controller's job",
  ],
  [withEbs({ volumes: { a: { size: 10, type: 'io2' } } }), 'volumes.a.type: io2 needs provisioned IOPS'],
  [withEbs({ volumes: { a: { size: 10, namespace: 'web' } } }), '"web" is not declared'],
  [
    { nomad: { csi: { ebs: {} }, config: { plugin: { docker: { config: { allow_privileged: false } } } } } },
    'allow_privileged: is a setting',
  ],
  [{ nomad: { config: { tls: { rpc: false } } } }, 'nomad.config.tls.rpc: is a setting that Drover manages'],
  [{ nomad: { dynamicPorts: { from: 4000, to: 5000 } } }, 'includes 4646'],
  [{ nomad: { jobs: [{ source: 'a.json', content: '{"Job": ' }] } }, 'nomad.jobs.0: a.json is not a job in JSON'],
  [{ nomad: { jobs: [{ content: '{"ID": "a"}', vars: { a: 1 } }] } }, 'nomad.jobs.0.vars: has no effect'],
  [{ nomad: { jobs: [{ content: 'job "a" {}' }] }, groups: { plain: {} } }, 'nomad.jobs: needs Nomad servers'],
  [withClient({ hostVolumes: ['data'] }), '"data" is not a mounted volume'],
  [
    { groups: { server: { ...GROUPS.server, nodePool: 'gpu' } } },
    'groups.server.nodePool: applies only to Nomad clients',
  ],
])('refuses %j', (file, problem) => {
  expect(problemsIn(file)).toEqual([expect.stringContaining(problem)]);
});
