import { createPublicKey, randomBytes, randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { DroverError } from '@drover/core';
import { parseSpec } from '@drover/core/cluster-file';
import { createAuthority, createReplyKey, issueCertificate, loadReplyKey, seal, unseal } from '@drover/core/crypto';
import { NotYet, type Action, type Member } from '@drover/core/model';
import { pinRelease } from '@drover/core/resources';
import { packTask, packTasks, replyIn, ssmDocuments, unpackReply } from '@drover/core/run-command';
import {
  CONSUL,
  httpAction,
  isServer,
  managementToken,
  NOMAD,
  softwareIn,
  softwareOn,
  type PortRule,
  type Request,
  type Session,
} from '@drover/core/software';
import { deriveSecrets } from '@drover/core/state';
import { vi } from 'vitest';
import type { Mirror } from '../../../../mirror/mirror.ts';
import { VERSIONS } from '../../../../programs/hashicorp.ts';
import type { Hosts } from '../../../hosts.ts';

export type Rig = Awaited<ReturnType<typeof createRig>>;

let instances = 0;

/** Runs Consul's and Nomad's `Software` on bare hosts, in the order of an apply, with no cloud in between. */
export async function createRig(hosts: Hosts, mirror: Mirror, file: object, versions = VERSIONS) {
  const authority = await createAuthority('rig', Date.now());
  const secrets = deriveSecrets({ authority, seed: randomBytes(32).toString('base64') });
  const replyKey = loadReplyKey(await createReplyKey());
  const documents = ssmDocuments();
  const pin = (name: 'consul' | 'nomad') => pinRelease(mirror.releases, name, versions[name], ['amd64']);
  const releases = { consul: await pin('consul'), nomad: await pin('nomad') };
  const enrolled = new Map<string, { key: string; certificates: string[] }>();
  const machines = new Map<string, { instanceId: string; privateIp: string }>();
  const records = new Map<string, string>();
  const trips: { label: string; actions: Action[] }[] = [];

  async function send(node: Member, actions: readonly Action[]) {
    const key = enrolled.get(node.instanceId)?.key;
    const id = randomUUID();
    const header = { id, deadline: Date.now() + 300_000 };
    const sent = key
      ? seal(
          packTask(header, actions),
          createPublicKey({ key: Buffer.from(key, 'base64'), format: 'der', type: 'spki' }),
        )
      : packTasks(header, [{ target: node, actions }]);
    const parameters = {
      tasks: `${node.instanceId}:${sent.toString('base64')}`,
      ...(key && { replyTo: replyKey.certificate }),
    };
    const documentName = key ? 'actions' : 'enroll';
    const script = documents[documentName].mainSteps[0].inputs.runCommand
      .join('\n')
      .replace(/\{\{ (\w+) \}\}/g, (_, name) => parameters[name]);
    const { stdout, stderr } = await hosts.run(node.instanceId, {
      documentName,
      parameters,
      script,
      timeoutSeconds: 300,
    });
    const reply = replyIn(stdout);
    if (!reply) throw new Error(`${node.name} sent no reply: ${stderr}`);
    const bytes = Buffer.from(reply, 'base64');
    const { results, failure } = unpackReply(key ? unseal(bytes, replyKey.privateKey) : bytes, id, node.instanceId);
    if (failure) throw new DroverError({ ...failure, hint: failure.log, node: node.name });
    return [...results];
  }

  function sessionFor(document: object): Session {
    const spec = parseSpec({ name: 'rig', ...file, ...document });
    const members = Object.entries(spec.groups).flatMap(([group, settings]) =>
      Array.from({ length: settings.count }, (_, at): Member => {
        const name = `rig-${group}-${at + 1}`;
        if (!machines.has(name)) {
          const instanceId = `i-${String(++instances).padStart(17, '0')}`;
          machines.set(name, { instanceId, privateIp: `10.8.0.${(instances % 240) + 10}` });
        }
        return {
          name,
          group,
          index: at + 1,
          spec: settings,
          architecture: 'amd64',
          zone: 'us-east-1a',
          ...machines.get(name),
        };
      }),
    );
    const done = new Map();
    return {
      ...{ name: 'rig', id: 'c1', spec, members, secrets, operationId: randomUUID() },
      aws: { partition: 'aws', region: 'us-east-1', account: '123456789012' },
      ownerTags: { 'drover:cluster': 'rig' },
      pins: {
        placements: {},
        networks: {},
        workloadRoles: { 'nomad.csi': { arn: 'arn', externalId: 'id' } },
        releases,
      },
      run(label, tasks) {
        trips.push({ label, actions: tasks.flatMap((task) => task.actions) });
        return Promise.all(tasks.map(({ node, actions }) => send(node, actions)));
      },
      reachable: async (nodes) => nodes.filter((node) => hosts.isUp(node.instanceId)),
      recall: async (key, schema) => (records.has(key) ? schema.parse(JSON.parse(records.get(key))) : undefined),
      record: async (key, value) => void records.set(key, JSON.stringify(value)),
      recordsOf() {
        return this;
      },
      // No EBS volume stands behind a volume of the models here.
      deleteVolume: async () => true,
      report: async () => undefined,
      async once(label, work) {
        if (!done.has(label)) done.set(label, await work());
        return done.get(label);
      },
      // Nothing takes time in the models, so there the first NotYet is final.
      async poll(label, seconds, attempt) {
        const limit = hosts.kind === 'simulated' ? 0 : rig.impatientWith?.test(label) ? 1 : Math.min(seconds, 90);
        const deadline = Date.now() + limit * 1000;
        for (;;) {
          const result = await attempt();
          if (!(result instanceof NotYet)) return result;
          const { failure } = result;
          if (Date.now() >= deadline) throw new DroverError(typeof failure === 'function' ? await failure() : failure);
          await setTimeout(250);
        }
      },
    };
  }

  /** Opens the ports that the software asks for, and no others. */
  async function openPorts(session: Session, keep: (rule: PortRule) => boolean = () => true) {
    const rules = softwareIn(session.spec).flatMap((software) => software.aws.ports(session.spec).filter(keep));
    const cidrs = ({ sources }: PortRule) =>
      session.members
        .filter(({ group }) => sources !== 'operators' && sources.includes(group))
        .map(({ privateIp }) => `${privateIp}/32`);
    const networks = session.members.map((node) => {
      const ingress = rules
        .filter(({ groups }) => groups.includes(node.group))
        .map((rule) => ({ ...rule, cidrs: cidrs(rule) }));
      const egress = [{ protocol: 'all', cidrs: ['0.0.0.0/0'] }] as const;
      return [
        node.instanceId,
        { ingress: ingress.filter((rule) => rule.cidrs.length > 0), egress, internet: true },
      ] as const;
    });
    await hosts.setNetwork(new Map(networks));
  }

  async function enroll(session: Session, node: Member) {
    const { instanceId, privateIp, zone } = node;
    await hosts.launch({
      instanceId,
      privateIp,
      zone,
      image: 'full',
      bus: 'nvme',
      region: 'us-east-1',
      vpcId: 'vpc-1',
      disks: [],
    });
    await vi.waitUntil(() => hosts.isUp(instanceId), { timeout: 60_000, interval: 20 });
    const software = softwareOn(node.spec, session.spec);
    const tls = software.map((one) => one.tls.request(session, node));
    const results = await send(node, [
      {
        do: 'identity',
        hostname: node.name,
        env: Object.assign({}, ...software.map((one) => one.node.environment(session, node))),
      },
      ...software.flatMap((one) => one.node.install(session, node)),
      { do: 'envelope-key' },
      ...tls.map(({ keyPath, owner }): Action => ({ do: 'tls-key', path: keyPath, owner })),
    ]);
    const [key, ...requests] = results.slice(-1 - tls.length).map(({ output }) => output);
    const issued = requests.map((csr, at) =>
      issueCertificate(authority, { csr, names: tls[at].names, now: Date.now() }),
    );
    enrolled.set(instanceId, { key, certificates: (await Promise.all(issued)).map(({ pem }) => pem) });
  }

  const configure = (session: Session, servers: boolean) =>
    session.run(
      'configure',
      session.members
        .filter((node) => isServer(node.spec) === servers)
        .map((node) => ({
          node,
          actions: softwareOn(node.spec, session.spec).flatMap((software, at) =>
            software.node.configure(session, node, secrets, enrolled.get(node.instanceId).certificates[at]),
          ),
        })),
    );

  const rig = {
    session: sessionFor({}),
    /** Polls with such a label are expected to fail, and end after a second. */
    impatientWith: undefined as RegExp | undefined,
    /** The round trips since the latest apply began. */
    trips,
    openPorts: (keep?: (rule: PortRule) => boolean) => openPorts(rig.session, keep),
    node: (name: string) => rig.session.members.find((node) => node.name === `rig-${name}`),
    send: (name: string, ...actions: Action[]) => send(rig.node(name), actions),

    async start(changes: object = {}) {
      const session = (rig.session = sessionFor(changes));
      trips.length = 0;
      await openPorts(session);
      await Promise.all(
        session.members.filter((node) => !enrolled.has(node.instanceId)).map((node) => enroll(session, node)),
      );
      await configure(session, true);
    },

    async apply(changes: object = {}) {
      await rig.start(changes);
      const software = softwareIn(rig.session.spec);
      for (const one of software) await one.bootstrap(rig.session);
      await configure(rig.session, false);
      await Promise.all(software.map((one) => one.awaitHealthy(rig.session)));
      for (const one of software) await one.workloads?.run(rig.session);
    },

    /** Only the last step of an apply. */
    async runWorkloads(changes: object) {
      rig.session = sessionFor(changes);
      trips.length = 0;
      for (const one of softwareIn(rig.session.spec)) await one.workloads?.run(rig.session);
    },

    /** The next apply makes a new instance under that name. */
    async terminate(name: string) {
      await hosts.terminate(rig.node(name).instanceId);
      machines.delete(`rig-${name}`);
    },

    /** Calls an agent's API on a node, by default with the management token. */
    async call(
      program: 'consul' | 'nomad',
      line: string,
      more: Partial<Request> & { token?: string; on?: string } = {},
    ) {
      const agent = program === 'consul' ? CONSUL : NOMAD;
      const { token = managementToken(agent, rig.session.spec, secrets), on = 'server-1', ...request } = more;
      const [method, path] = line.split(' ');
      const [{ status, output }] = await rig.send(
        on,
        httpAction(agent, token, { what: line, method, path, ...request }),
      );
      return { status, output, json: /^[[{]/.test(output) ? JSON.parse(output) : undefined };
    },
  };
  return rig;
}
