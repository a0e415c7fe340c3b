import { batchesOf } from '../../batches.ts';
import { isSignedBy, issueCertificate } from '../../crypto/authority.ts';
import { digest, same } from '../../digest.ts';
import type { Action } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { millisecondsIn } from '../../model/fields/upkeep.ts';
import type { NodeRecord } from '../../model/records.ts';
import { groupIn } from '../../plan/wanted.ts';
import { isServer, softwareIn, softwareOn, softwareUsedBy } from '../../software/registry.ts';
import { counted } from '../../text.ts';
import type { BackgroundTask } from '../../workflow/beside.ts';
import { ownNodes } from '../operation/unwell.ts';
import { authorityFor, linkTo, managedNodes, membersAmong, type Link, type NodeContext } from './context.ts';
import { afterFailure, endsBootAtStart, lastBootActions } from './enroll-actions.ts';
import { roundTrip } from './round-trip.ts';
import { sessionFor } from './session.ts';

/** One write to the table, and so little work that whatever runs beside it is hardly held up. */
const CERTIFIED_AT_ONCE = 25;

/** A certificate is kept once issued, so that sending the settings again changes no file and restarts nothing. */
async function withCertificates(link: Link, member: Member): Promise<NodeRecord> {
  const { data, inventory, clock } = link;
  const node = inventory.node(member.name);
  const certificates = { ...node.certificates };
  const lifetime = millisecondsIn(data.spec.certificates.lifetime);
  for (const software of softwareOn(member.spec, data.spec)) {
    const [held, names] = [certificates[software.name], software.tls?.request(data, member)?.names];
    // A node that was stopped for long may have missed its renewal.
    const lasts = Date.parse(held?.notAfter ?? '') - clock.now() > lifetime / 4;
    if (!held || !names) continue;
    const authority = authorityFor(link, software.name);
    // A failed attempt to join may have been made with another CA, and a rotation may have replaced the cluster's own.
    const isFirstCa = authority === link.root.authority && !link.root.seeds;
    const isTrusted = (pem: string): boolean => isFirstCa || isSignedBy(authority, pem);
    if (held.pem && lasts && same(held.names, names) && isTrusted(held.pem)) continue;
    const issued = await issueCertificate(authority, { csr: held.csr, names, lifetime, now: clock.now() });
    certificates[software.name] = { csr: held.csr, names, ...issued };
  }
  return { ...node, certificates };
}

/** Of the cluster's servers, and of those that it has joined. */
export function serversDigest(data: Cluster): string {
  const members = [data, ...Object.values(data.joined ?? {})].flatMap((cluster) => cluster.members);
  const servers = members.filter(({ spec }) => isServer(spec)).map(({ name, privateIp }) => [name, privateIp]);
  return digest([...servers, ...Object.values(data.pins.taggedServers ?? {})]).slice(0, 16);
}

function toStart(context: NodeContext, servers: boolean): NodeRecord[] {
  return managedNodes(context, ownNodes(context)).filter(({ phase, group }) => {
    const wanted = groupIn(context.spec, group);
    return phase === 'enrolled' && isServer(wanted) === servers && softwareOn(wanted, context.spec).length > 0;
  });
}

/** Whether it got through them all. */
async function certify(link: Link, members: readonly Member[], goesOn: () => boolean): Promise<boolean> {
  const batches = batchesOf(CERTIFIED_AT_ONCE, members);
  for (const batch of batches) {
    const certified = await Promise.all(batch.map((member) => withCertificates(link, member)));
    const changed = certified.filter((node) => !same(node, link.inventory.node(node.name)));
    await link.inventory.save({ nodes: changed });
    if (changed.length > 0 && batch !== batches.at(-1) && !goesOn()) return false;
  }
  return true;
}

/** A thousand clients' certificates take about as long as the servers do to start and bootstrap. */
export const certifyClients: BackgroundTask<NodeContext> = async (context, goesOn) => {
  const nodes = toStart(context, false);
  if (nodes.length <= CERTIFIED_AT_ONCE) return;
  const link = await linkTo(context);
  await certify(link, membersAmong(link, nodes), goesOn);
};

export async function start(context: NodeContext, servers: boolean): Promise<void> {
  const { inventory, progress, spec } = context;
  const [nodes, clients] = [toStart(context, servers), servers ? toStart(context, false) : []];
  if (nodes.length + clients.length === 0) return;
  const link = await linkTo(context);
  const early = membersAmong(link, clients).filter((node) =>
    softwareOn(node.spec, spec).some((software) => software.joining?.startsEarly(link.data, node)),
  );
  const members = [...membersAmong(link, nodes), ...early];
  if (members.length === 0) return;
  if (!(await certify(link, members, () => progress.hasTime()))) progress.checkTime();

  const message = `Starting ${counted(members.length, servers && nodes.length > 0 ? 'server' : 'client')}`;
  await progress.once('announce', () => progress.report(message));
  const admissions: ((node: Member) => Action[])[] = [];
  for (const software of softwareIn(spec)) {
    if (software.node.admit) admissions.push(await software.node.admit(sessionFor(link, software), members));
  }
  await roundTrip(link, {
    label: 'configure',
    tasks: members.map((node) => ({
      node,
      actions: [
        ...admissions.flatMap((actionsFor) => actionsFor(node)),
        ...softwareUsedBy(node.spec, spec).flatMap(
          ({ dependents }) => dependents?.configure(link.data, node, link.derived) ?? [],
        ),
        ...softwareOn(node.spec, spec).flatMap((software) => {
          const certificate = inventory.node(node.name).certificates?.[software.name]?.pem ?? '';
          return software.node.configure(link.data, node, link.derived, certificate);
        }),
        ...(endsBootAtStart(node) ? lastBootActions(node) : []),
      ],
    })),
    onAnswers(answers) {
      const servers = serversDigest(link.data);
      return inventory.save({
        nodes: answers.map((answer) => {
          const node = inventory.node(answer.task.node.name);
          return answer.reply.failure ? afterFailure(node, answer) : { ...node, phase: 'started', servers };
        }),
      });
    },
  });
}
