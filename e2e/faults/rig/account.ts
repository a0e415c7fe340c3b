import { ssmDocuments } from '@drover/core/run-command';
import { addDefaults, addInstanceType, fail, fakeAws, keyAt, stackSettings } from '@drover/core/testing';
import { ACCOUNT, REGION } from '@drover/sandbox/gateway/account';
import { AwsError } from '@drover/sandbox/gateway/aws-error';
import { startBackground } from '@drover/sandbox/gateway/background';
import { IMAGES } from '@drover/sandbox/gateway/ec2/images';
import { instanceActions } from '@drover/sandbox/gateway/ec2/instances';
import { launchActions } from '@drover/sandbox/gateway/ec2/launch';
import { lifecycleActions } from '@drover/sandbox/gateway/ec2/lifecycle';
import { liveInstances } from '@drover/sandbox/gateway/ec2/model';
import { modificationActions } from '@drover/sandbox/gateway/ec2/modifications';
import { profileActions } from '@drover/sandbox/gateway/ec2/profiles';
import { networkSync } from '@drover/sandbox/gateway/ec2/reachability';
import { snapshotActions } from '@drover/sandbox/gateway/ec2/snapshots';
import { taggingActions } from '@drover/sandbox/gateway/ec2/tagging';
import { volumeActions } from '@drover/sandbox/gateway/ec2/volumes';
import { createFaults } from '@drover/sandbox/gateway/faults';
import { Params } from '@drover/sandbox/gateway/params';
import { createAgents } from '@drover/sandbox/gateway/ssm/agents';
import { invocationActions } from '@drover/sandbox/gateway/ssm/invocations';
import { sendActions } from '@drover/sandbox/gateway/ssm/send-command';
import { simulatedHosts } from '@drover/sandbox/hosts/simulated/index';
import { createPrograms } from '@drover/sandbox/hosts/simulated/programs/index';
import { VERSIONS } from '@drover/sandbox/programs/hashicorp';
import { cniSite } from '@drover/sandbox/mirror/cni';
import { rancherSite } from '@drover/sandbox/mirror/rancher';
import { watchDisks } from './disks.ts';
import { viewOfNetwork } from './network.ts';
import { fromWire, toForm } from './shapes.ts';
import { sleep } from './time.ts';

const defaults = stackSettings(REGION, ACCOUNT);

export const SETTINGS = {
  ...defaults,
  releases: { ...defaults.releases, versions: VERSIONS },
  mirrors: {
    cni: 'http://127.0.0.1/cni',
    k3s: 'http://127.0.0.1/k3s',
    'rancher-charts': 'http://127.0.0.1/rancher-charts',
  },
};

/** In seconds: long enough that each wait is polled more than once. */
export const BRISK = {
  instanceRunning: 0.2,
  ssmRegistration: 0.8,
  volumeCreate: 0.1,
  volumeAttach: 0.1,
  command: 0.05,
};

const DOCUMENTS = Object.entries(ssmDocuments()).map(([Name, content]) => ({ Name, Content: JSON.stringify(content) }));
const [rancher, cni] = [rancherSite('simulated', console.log), cniSite()];
const site = async (request) => (await rancher(request)) ?? cni(request);
const served = (body: Buffer) => ({
  ok: true,
  status: 200,
  arrayBuffer: async () => body,
  json: async () => JSON.parse(body),
});
const authorize = async () => undefined;

/** Core's in-memory AWS, with what the rig's cluster files take for granted. */
function accountWithDefaults() {
  const aws = fakeAws({ clock: { now: () => Date.now(), sleep }, settings: SETTINGS, pageSize: 50 });
  addDefaults(aws);
  for (const { parameter, id } of IMAGES) aws.ssm.published.set(parameter, id);
  aws.intercept('*', (input, proceed, action) => {
    // Every instance type exists, with the memory of a simulated Nomad client.
    if (action.startsWith('DescribeInstanceType'))
      for (const name of input.Filters[0].Values) addInstanceType(aws, name, { MemoryInfo: { SizeInMiB: 8192 } });
    // A parameter of the user's own is under the name of the cluster that may use it.
    if (input.ResourceType === 'Parameter')
      aws.ssm.tags.set(input.ResourceId, [{ Key: 'drover:allow', Value: input.ResourceId.split('/')[1] }]);
    return proceed();
  });
  return aws;
}

/** A fresh AWS account. Instances, volumes and Run Command are the gateway's own models, over simulated hosts. */
export async function createAccount() {
  const programs = createPrograms(async () => ({
    send: ({ constructor, input }) => answer(constructor.name.replace(/Command$/, ''), input),
  }));
  const hosts = simulatedHosts({ programs });
  const instances = new Map();
  const aws = accountWithDefaults();
  const { topology, zones, refresh } = viewOfNetwork(aws);
  const base = { instances, zones, loadBalancers: new Map(), topology, hosts: () => hosts };
  const ec2 = {
    ...base,
    ...{ volumes: new Map(), snapshots: new Map(), latency: { ...BRISK } },
    syncNetwork: networkSync(base),
    background: startBackground(() => undefined),
    faults: createFaults(),
    identities: {
      profile: async (arn: string) => ({ arn, id: arn, tags: [], roleArn: `arn:aws:iam::${ACCOUNT}:role/node` }),
    },
    keyring: { credentialsFor: () => undefined },
  };
  const machines = Object.assign(
    {},
    ...[launchActions, lifecycleActions, instanceActions, profileActions].map((actions) => actions(ec2)),
    ...[volumeActions, modificationActions, snapshotActions, taggingActions].map((actions) => actions(ec2)),
  );
  const [agents, commands] = [createAgents(ec2, { allows: async () => true }), []];
  const runCommand = { ...sendActions(ec2, agents, commands), ...invocationActions(ec2, agents, commands) };
  for (const document of DOCUMENTS) await runCommand.CreateDocument(document, authorize);
  const { objects } = aws.s3;
  globalThis.fetch = async (url, { method, body = '' } = {}) => {
    const file = await site({ path: decodeURIComponent(new URL(url).pathname) });
    if (method === 'PUT' && !file) objects.set(keyAt(url), Buffer.from(body));
    const bytes = file?.body ?? objects.get(keyAt(url));
    return bytes ? served(bytes) : { ...served(Buffer.alloc(0)), ok: false, status: 404 };
  };
  const isUsed = (id: string) =>
    liveInstances(ec2).some(({ groupIds, subnetId }) => subnetId === id || groupIds.includes(id));

  /** The instances that Drover has ended while a target group of the user's still sent them traffic. */
  const cutOff: string[] = [];
  const hasTraffic = (id: string) =>
    instances.get(id)?.state === 'running' &&
    aws.store.of('tg').some((group) => !group.Name && aws.elb.instancesIn(group.id).includes(id));

  async function route(action: string, input, service: string) {
    if (action === 'TerminateInstances') cutOff.push(...input.InstanceIds.filter(hasTraffic));
    if (runCommand[action]) return runCommand[action](input, authorize);
    if (machines[action] && /^(i|vol|snap)-/.test(input.Resources?.[0] ?? 'i-'))
      return fromWire(await machines[action]({ params: Params.from(toForm(input)), authorize }));
    if (/^Delete(Subnet|SecurityGroup)$/.test(action) && isUsed(input.SubnetId ?? input.GroupId))
      fail('DependencyViolation');
    const output = await aws.call(service, action, input);
    if (!['ec2', 'route53'].includes(service) || /^(Describe|List|Get)/.test(action)) return output;
    refresh();
    if (action.endsWith('NatGateway')) setTimeout(refresh, 300);
    if (action === 'AssociateAddress') instances.get(input.InstanceId).publicIp = output.PublicIp;
    if (service === 'route53' || /Ingress|Egress|Route/.test(action)) await ec2.syncNetwork();
    return output;
  }

  const answer = (action: string, input, service = 'ec2') =>
    route(action, input, service).catch((error) => {
      if (error instanceof AwsError) fail(error.code, error.message, error.status);
      // Anything else is a fault of the rig, which must not pass for an outage and be retried.
      return error.$metadata ? Promise.reject(error) : fail(`Rig: ${error.stack}`);
    });

  const parts = { network: aws, table: aws.dynamodb, bucket: aws.s3, parameters: aws.ssm, keys: aws.kms };
  return { answer, aws, cutOff, ec2, hosts, programs, ...parts, disks: watchDisks() };
}

export const sdkError = (name: string, httpStatusCode = 400, message = 'Refused.') =>
  fail(name, message, httpStatusCode);

export type Account = Awaited<ReturnType<typeof createAccount>>;
