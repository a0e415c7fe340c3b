import type { Ec2 } from '../../aws/ec2.ts';
import type { Authority } from '../../crypto/authority.ts';
import type { ReplyKey } from '../../crypto/reply-key.ts';
import { required } from '../../errors.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import type { ClusterRecord, NodeRecord } from '../../model/records.ts';
import type { TargetCalls } from '../../resources/elb/target-health.ts';
import type { ExamineDeps } from '../../resources/health/examine.ts';
import type { NodeChannel } from '../../resources/run-command/channel.ts';
import type { ClusterSecrets } from '../../software/kit/secrets.ts';
import { SOFTWARE } from '../../software/registry.ts';
import type { BackupFiles } from '../../state/backups/files.ts';
import { clusterData, ownerOf } from '../../state/cluster-data.ts';
import { loadPeer } from '../../state/joins.ts';
import { deriveSecrets } from '../../state/secrets/derive.ts';
import type { ReferencedSecrets } from '../../state/secrets/referenced.ts';
import type { RootSecrets, SecretStore } from '../../state/secrets/secret-store.ts';
import type { StepContext } from '../../workflow/worker.ts';
import type { NamingDeps } from '../machines/naming.ts';
import { absentIn } from '../operation/situation.ts';
import { excusedIn } from '../operation/unwell.ts';

export interface NodeDeps extends NamingDeps, Pick<ExamineDeps, 'ssm' | 'transfers'> {
  readonly secrets: SecretStore;
  readonly ec2: Pick<
    Ec2,
    'DescribeInstances' | 'DescribeVolumes' | 'RebootInstances' | 'DetachVolume' | 'DeleteVolume'
  >;
  readonly elb: TargetCalls;
  readonly references: ReferencedSecrets;
  readonly backupFiles: BackupFiles;
  readonly openChannel: (replyKey: ReplyKey) => NodeChannel;
}

export type NodeContext = StepContext & NodeDeps;

/** A step's way to its cluster's nodes. */
export interface Link extends StepContext {
  readonly secrets: SecretStore;
  readonly backupFiles: BackupFiles;
  readonly ec2: NodeDeps['ec2'];
  readonly data: Cluster;
  readonly absent: readonly Member[];
  readonly root: RootSecrets;
  readonly derived: ClusterSecrets;
  readonly channel: NodeChannel;
  /** To the clusters that it has joined, by name. Their records are not this step's to write. */
  readonly joined: Readonly<Record<string, Link>>;
}

/** A cluster's own nodes and secrets, without those of the clusters that it has joined. */
async function bareLink(context: NodeContext): Promise<Link> {
  const { settings, cluster, spec, pins, inventory, owner } = context;
  const root = required(await context.secrets.get(owner), `the parameter ${context.secrets.nameOf(owner)}`);
  const data = clusterData(settings, cluster.data, { spec, pins, nodes: inventory.nodes });
  const derived = deriveSecrets(root, await context.references.resolve(spec), cluster.data);
  const names = [...absentIn(context), ...excusedIn(context)];
  const absent = data.members.filter(({ name }) => names.includes(name));
  return { ...context, data, absent, root, derived, channel: context.openChannel(root.replyKey), joined: {} };
}

/** The step, turned to another cluster. The journal and the progress stay those of the step's own operation. */
async function contextOf(context: NodeContext, record: ClusterRecord): Promise<NodeContext> {
  const { data, inventory } = await loadPeer(context, record);
  const cluster = { ...context.cluster, data: record };
  return { ...context, cluster, inventory, spec: data.spec, pins: data.pins, owner: ownerOf(context.settings, record) };
}

export async function linkTo(context: NodeContext): Promise<Link> {
  const link = await bareLink(context);
  const { joins = [] } = context.cluster.data;
  if (joins.length === 0) return link;
  const hosts: [string, Link][] = [];
  for (const name of joins) {
    const record = required(await context.store.cluster(name), `the joined cluster ${name}`).data;
    hosts.push([name, await bareLink(await contextOf(context, record))]);
  }
  const each = <T>(part: (host: Link) => T): Record<string, T> =>
    Object.fromEntries(hosts.map(([name, host]) => [name, part(host)]));
  return {
    ...link,
    joined: each((host) => host),
    data: { ...link.data, joined: each(({ data }) => data) },
    derived: { ...link.derived, joined: each(({ derived, root }) => ({ ...derived, authority: root.authority })) },
  };
}

/** Undefined for a cluster that has no secrets yet, and so no nodes. */
export async function linkToPeer(context: NodeContext, record: ClusterRecord): Promise<Link | undefined> {
  const peer = await contextOf(context, record);
  return (await context.secrets.get(peer.owner)) && linkTo(peer);
}

/** Who signs a node's certificate for this software. */
export const authorityFor = ({ spec, derived, root }: Link, name: string): Authority =>
  SOFTWARE.find((software) => software.name === name)?.joining?.authority(spec, derived) ?? root.authority;

/** The nodes that have an agent, and so take commands. */
export const managedNodes = ({ inventory, spec }: StepContext, among = inventory.nodes): NodeRecord[] =>
  among.filter(({ group, instanceId }) => instanceId && spec.groups[group]?.ssm);

export function membersAmong({ data }: Link, nodes: readonly NodeRecord[]): Member[] {
  const names = new Set(nodes.map(({ name }) => name));
  return data.members.filter(({ name }) => names.has(name));
}
