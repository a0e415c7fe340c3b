import { NAMED_IMAGES } from '@drover/core/model';
import { credentials, planAgain, replaceClient, restoreLargeSnapshot, type Check } from './checks.ts';
import { ballast, claiming, job } from './job.ts';

/** One small cluster that is built, checked and deleted. */
export interface Trial {
  readonly name: string;
  /** What Drover takes for granted, and this trial puts to the test. */
  readonly assumption: string;
  /** The cluster file, without its name. */
  readonly file: object;
  /** By name. They run once the cluster is ready. */
  readonly checks?: Readonly<Record<string, Check>>;
}

const SERVER = { count: 1, roles: ['consul-server', 'nomad-server'], volumes: { state: { size: 5, retain: false } } };
const CLIENT = { count: 1, roles: ['nomad-client'] };
const DATA = { data: { size: 1, mount: '/data', retain: false } };
const JOBS = [job('selftest')];

const machine = (group: object) => ({ groups: { app: { count: 1, ...group } } });

/** One node that has a volume, and runs Consul, Nomad and a job. */
const allInOne = (group: object) => ({
  nomad: { jobs: JOBS },
  groups: { node: { ...SERVER, roles: [...SERVER.roles, ...CLIENT.roles], ...group } },
});

/** The smallest cluster that uses a volume, the release downloads, TLS, ACLs and a job. */
export const BASIC: Trial = {
  name: 'basic',
  assumption:
    "The stack's rights suffice, SSM runs its documents, and the default Consul and Nomad take their settings.",
  file: { nomad: { jobs: JOBS }, groups: { server: SERVER, client: CLIENT } },
  checks: { 'plan again': planAgain, credentials },
};

export const furtherTrials = (): Trial[] => [
  {
    name: 'network',
    assumption: 'A node reaches SSM through the NAT gateway of a created network, and that network can be deleted.',
    file: { network: { create: { zones: 1 } }, ...machine({}) },
  },
  {
    name: 'role',
    assumption: 'The SSM agent registers under a role that was made seconds ago.',
    file: machine({ iam: { statements: [{ Action: 'ec2:DescribeRegions', Resource: '*' }] } }),
  },
  {
    name: 'balancer',
    assumption: 'A load balancer becomes active, and takes a new server as its target.',
    file: { loadBalancer: 'internal', groups: { server: SERVER } },
  },
  {
    name: 'csi',
    assumption: "The EBS CSI driver makes a volume and mounts it for a job, with the controller's role.",
    file: {
      nomad: {
        csi: { ebs: { volumes: { data: { size: 1, retain: false } } } },
        jobs: [job('selftest', claiming('data'))],
      },
      groups: { server: SERVER, client: CLIENT },
    },
  },
  { name: 'arm', assumption: 'An Arm node runs a job.', file: allInOne({ instanceType: 't4g.small' }) },
  ...NAMED_IMAGES.map((image) => ({
    name: image,
    assumption: `A node on ${image} mounts its volume and runs a job.`,
    file: allInOne({ image }),
  })),
  {
    name: 'spot',
    assumption: "A spot instance starts with disks under the stack's or the account's key.",
    file: machine({ spot: true, volumes: DATA }),
  },
  {
    name: 'replace',
    assumption: "A client's volume follows it to a new instance.",
    file: { nomad: { jobs: JOBS }, groups: { server: SERVER, client: { ...CLIENT, volumes: DATA } } },
    checks: { replace: replaceClient },
  },
  {
    name: 'restore',
    assumption: 'Consul takes back a snapshot of over 512 KiB.',
    file: {
      nomad: { jobs: ['a', 'b', 'c'].map((name) => job(`ballast-${name}`, ballast(`ballast-${name}`))) },
      groups: { server: SERVER, client: CLIENT },
    },
    checks: { restore: restoreLargeSnapshot },
  },
];

/** The manual calls these unconfirmed too, and no trial reaches them. */
export const UNTRIED: readonly string[] = [
  'A load balancer carries traffic.',
  "Vault unseals itself with AWS's own KMS.",
  'Rancher, k3s, RKE2 and their charts take what Drover gives them.',
  'Agents find their servers by tag, by DNS name, and in another VPC.',
  'A mounted ext4 volume and a partition grow on EC2.',
  'Session Manager carries tunnels and shells.',
  'The alarms fire, and EventBridge delivers events.',
  'A Windows image starts.',
];
