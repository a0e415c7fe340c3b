import { gunzipSync } from 'node:zlib';
import { arnOf } from '../account.ts';
import type { Ec2, Instance } from '../ec2/model.ts';
import { nameOf } from '../ec2/profiles.ts';
import { reachesSsm } from '../ec2/reachability.ts';
import type { Guard } from '../iam/guard.ts';

// An instance registers with SSM only if all of this holds.
// - It is running, and its host has booted.
// - Its image has the agent, as all but Debian's do, or its user-data names the agent's package.
// - Its role allows ssm:UpdateInstanceInformation and the control channel of ssmmessages.
// - Its security groups allow egress on 443, or on the port of the proxy that its user-data sets.
// - It has a public address with an internet gateway, a NAT gateway in a public subnet, endpoints that admit it, or a
//   proxy. Nothing checks that the proxy answers.

const HEARTBEAT_MS = 300_000;
/** How long an agent sleeps once its first credentials are denied, and how soon it is back if user-data restarts it. */
const [SLEEP_MS, RESTART_MS] = [1_500_000, 5_000];
const AGENT_ACTIONS = [
  'ssm:UpdateInstanceInformation',
  'ssmmessages:CreateControlChannel',
  'ssmmessages:OpenControlChannel',
];
const SESSION_ACTIONS = ['ssmmessages:CreateDataChannel', 'ssmmessages:OpenDataChannel'];
const PROXY_SETTING = /proxy\W{1,8}(https?):\/\/(?:[^\s@/]*@)?[\w.-]+(?::(\d+))?/i;

/** No host runs the real agent: this stands in for its registration. */
export interface Agents {
  /** Whether the instance's agent could take a command now. */
  isConnected(instance: Instance): Promise<boolean>;
  takesSessions(instance: Instance): Promise<boolean>;
  /** Undefined unless it is registered. As on AWS, `Online` outlives the connection by a heartbeat. */
  ping(instance: Instance): Promise<{ status: 'Online' | 'ConnectionLost'; at: number } | undefined>;
}

/** The text of user-data, followed by that of whatever it holds in gzip or base64. */
function unpack(bytes: Buffer, depth: number): string {
  let text: string;
  try {
    text = gunzipSync(bytes).toString();
  } catch {
    text = bytes.toString();
  }
  const blobs = depth > 0 ? (text.match(/(?:[A-Za-z0-9+/]{76}\r?\n)+[A-Za-z0-9+/]*|[A-Za-z0-9+/]{24,}/g) ?? []) : [];
  return [text, ...blobs.map((blob) => unpack(Buffer.from(blob, 'base64'), depth - 1))].join('\n');
}

export interface AgentSetup {
  readonly installsAgent: boolean;
  readonly restartsAgent?: boolean;
  readonly proxyPort?: number;
}

/** Simulated hosts run no user-data, so what it would do for the agent is read from its text. */
export function agentSetup(userData: Buffer): AgentSetup {
  const text = unpack(userData, 2);
  const [found, scheme, port] = PROXY_SETTING.exec(text) ?? [];
  const proxyPort = found ? Number(port ?? (scheme === 'https' ? 443 : 80)) : undefined;
  const restartsAgent = /amazon-ssm-agent[^}]*systemctl try-restart/.test(text);
  return { installsAgent: /amazon-ssm-agent\.(deb|rpm)/.test(text), restartsAgent, proxyPort };
}

export function createAgents(ec2: Ec2, guard: Pick<Guard, 'allows'>): Agents {
  const setups = new WeakMap<Buffer, AgentSetup>();
  const lastSeen = new Map<string, number>();

  function setupOf({ userData }: Instance): AgentSetup {
    if (!userData) return { installsAgent: false };
    const setup = setups.get(userData) ?? agentSetup(userData);
    setups.set(userData, setup);
    return setup;
  }

  async function hasRights({ id, profile }: Instance, actions = AGENT_ACTIONS): Promise<boolean> {
    const arn = profile && (await ec2.identities.profile(profile.arn))?.roleArn;
    if (!arn) return false;
    const resource = arnOf('ec2', `instance/${id}`);
    const verdicts = await Promise.all(
      actions.map((action) => guard.allows({ kind: 'role', arn }, { action, resource })),
    );
    return verdicts.every(Boolean);
  }

  async function isConnected(instance: Instance): Promise<boolean> {
    const { id, state, startedAt, image, profile } = instance;
    if (state !== 'running' || Date.now() - startedAt < ec2.latency.ssmRegistration * 1000) return false;
    const { installsAgent, restartsAgent, proxyPort } = setupOf(instance);
    const wasDenied = profile && ec2.lag?.lags('rights', nameOf(profile), startedAt);
    if (wasDenied && Date.now() - startedAt < (restartsAgent ? RESTART_MS : SLEEP_MS)) return false;
    if (!(image.hasSsmAgent || installsAgent) || !ec2.hosts().isUp(id)) return false;
    if (!(await hasRights(instance)) || !(await reachesSsm(ec2, instance, proxyPort))) return false;
    lastSeen.set(id, Date.now());
    return true;
  }

  return {
    isConnected,
    takesSessions: async (instance) => (await isConnected(instance)) && hasRights(instance, SESSION_ACTIONS),
    async ping(instance) {
      await isConnected(instance);
      const at = lastSeen.get(instance.id);
      if (instance.state !== 'running' || at === undefined || at < instance.startedAt) return undefined;
      return { status: Date.now() - at < HEARTBEAT_MS ? 'Online' : 'ConnectionLost', at };
    },
  };
}
