import { issueCertificate } from '../../crypto/authority.ts';
import { DroverError, required } from '../../errors.ts';
import type { Member } from '../../model/cluster.ts';
import { millisecondsIn } from '../../model/fields/upkeep.ts';
import type { NodeRecord } from '../../model/records.ts';
import { hasCertificateDue, renewable } from '../../plan/renewal.ts';
import { isServer, softwareOn } from '../../software/registry.ts';
import { counted, someOf } from '../../text.ts';
import { authorityFor, linkTo, managedNodes, membersAmong, type Link, type NodeContext } from './context.ts';
import { bootstrapAll } from './in-turn.ts';
import { roundTrip } from './round-trip.ts';
import { sessionFor } from './session.ts';
import { updateScrapers } from './scrapers.ts';

async function reissue(link: Link, { name }: Member): Promise<NodeRecord> {
  const { inventory, spec, clock } = link;
  const node = inventory.node(name);
  const certificates = { ...node.certificates };
  const lifetime = millisecondsIn(spec.certificates.lifetime);
  for (const software of renewable(spec, node)) {
    const { csr, names = [] } = required(certificates[software], `a certificate of ${name}`);
    certificates[software] = {
      csr,
      names,
      ...(await issueCertificate(authorityFor(link, software), { csr, names, lifetime, now: clock.now() })),
    };
  }
  return { ...node, certificates };
}

/** A certificate is recorded once its node has it, so one that did not arrive stays due. */
async function install(link: Link, label: string, members: readonly Member[]): Promise<void> {
  const { data, spec, derived, inventory } = link;
  const renewed = new Map(
    await Promise.all(members.map(async (node) => [node.name, await reissue(link, node)] as const)),
  );
  await roundTrip(link, {
    label,
    tasks: members.map((node) => ({
      node,
      actions: softwareOn(node.spec, spec).flatMap((software) => {
        const pem = renewed.get(node.name)?.certificates?.[software.name]?.pem;
        return pem ? (software.tls?.install(data, node, derived, pem) ?? []) : [];
      }),
    })),
    onAnswers: (answers) =>
      inventory.save({
        nodes: answers.flatMap(({ task, reply }) => (!reply.failure && renewed.get(task.node.name)) || []),
      }),
  });
}

/** Clients all at once, then each server behind a health gate. Returns the nodes that SSM does not reach. */
export async function renew(context: NodeContext, which: 'all' | 'due'): Promise<string[]> {
  const { progress, spec, clock } = context;
  const link = await linkTo(context);
  const ready = managedNodes(context).filter(({ phase }) => phase === 'ready');
  const online = await link.channel.online(ready.flatMap(({ instanceId }) => instanceId ?? []));
  const present = ready.filter(({ instanceId = '' }) => online.has(instanceId));
  const isDue = (node: NodeRecord): boolean =>
    which === 'all' ? renewable(spec, node).length > 0 : hasCertificateDue(spec, node, clock.now());
  const due = new Set(await progress.once('due', () => Promise.resolve(present.filter(isDue).map(({ name }) => name))));
  const members = membersAmong(
    link,
    present.filter(({ name }) => due.has(name)),
  );
  const gate = {
    ...link,
    data: { ...link.data, members: membersAmong(link, present).filter((node) => !link.absent.includes(node)) },
  };

  await progress.once('clients', () =>
    install(
      link,
      'clients',
      members.filter((node) => !isServer(node.spec)),
    ),
  );
  for (const server of members.filter((node) => isServer(node.spec))) {
    await progress.once(server.name, () => install(link, server.name, [server]));
    await progress.together(
      softwareOn(server.spec, spec).map((one) =>
        progress.once(`${one.name} after ${server.name}`, () => one.awaitHealthy(sessionFor(gate, one, server.name))),
      ),
    );
  }
  if (members.length > 0) await progress.report(`Renewed the certificates of ${counted(members.length, 'node')}`);
  return ready.filter((node) => isDue(node) && !due.has(node.name)).map(({ name }) => name);
}

/**
 * Gives every node the CAs that are trusted now, and a certificate of the one that signs. The bootstrap then gives the
 * same CAs to the auth methods. A node that missed this would be cut off by the next change, so none may.
 */
export async function spreadTrust(context: NodeContext): Promise<void> {
  const missed = await context.progress.once('certificates', () => renew(context, 'all'));
  if (missed.length > 0) {
    throw new DroverError({
      code: 'NODE_NOT_REISSUED',
      node: missed[0],
      message: `SSM does not reach ${someOf(missed)}, so the replacement of the CA cannot go on.`,
      hint: 'Start or replace those nodes, and run the rotation again.',
    });
  }
  await bootstrapAll(context);
  await updateScrapers(context, context.inventory.nodes, true);
}
