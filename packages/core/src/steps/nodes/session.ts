import { findInstances, findVolumes } from '../../aws/ec2-listings.ts';
import { tolerate } from '../../aws/errors.ts';
import { unseal } from '../../crypto/envelope.ts';
import { loadReplyKey } from '../../crypto/reply-key.ts';
import { required } from '../../errors.ts';
import type { ActionResult } from '../../model/actions.ts';
import type { Member } from '../../model/cluster.ts';
import type { Session } from '../../software/kit/session.ts';
import type { Software } from '../../software/kit/software.ts';
import { softwareRecords } from '../../state/software-records.ts';
import { ownerFilters } from '../../tags.ts';
import type { Link } from './context.ts';
import { roundTrip } from './round-trip.ts';

/** Labels are prefixed, so that a step can have several pieces of software, and several turns of one. */
export function sessionFor(link: Link, software: Software, turn?: string): Session {
  const { data, progress, store } = link;
  const own = (label: string): string => `${software.name}${turn ? ` (${turn})` : ''}: ${label}`;
  return {
    ...data,
    ...softwareRecords(store, data.id, software.name),
    secrets: link.derived,
    operationId: link.operation.id,
    mayLoseData: link.operation.options?.consents?.includes('delete-volumes') ?? false,
    absent: link.absent,
    awaitsGuests: link.cluster.data.guestsDue,
    onlyScales: link.operation.kind === 'scale',
    readOnly: link.operation.kind === 'diagnose',
    now: () => link.clock.now(),
    issued: () => link.secrets.issued(link.owner),
    keepIssued: (secrets) => link.secrets.keepIssued(link.owner, secrets, link.spec.tags),
    report: progress.report,
    once: (label, work) => progress.once(own(label), work),
    poll: (label, seconds, attempt) => progress.poll(own(label), seconds, attempt),

    async run(label, tasks) {
      const results = new Map<string, readonly ActionResult[]>();
      await roundTrip(link, {
        label: own(label),
        tasks,
        onAnswers: (answers) => answers.forEach(({ task, reply }) => results.set(task.node.name, reply.results)),
      });
      return tasks.map(({ node }) => [...required(results.get(node.name), `the reply of ${node.name}`)]);
    },

    sealing() {
      const { certificate, privateKey } = loadReplyKey(link.root.replyKey);
      return { recipient: certificate, open: (sealed) => unseal(Buffer.from(sealed, 'base64'), privateKey).toString() };
    },

    async reachable(nodes) {
      const online = await link.channel.online(nodes.map(({ instanceId }) => instanceId));
      return nodes.filter(
        ({ name, instanceId }) =>
          online.has(instanceId) && link.inventory.nodes.some((node) => node.name === name && node.envelopeKey),
      );
    },

    async attachedVolumes() {
      const members = new Map(data.members.map((node) => [node.instanceId, node]));
      const attached = new Map<string, Member>();
      for (const { InstanceId = '', BlockDeviceMappings = [] } of await findInstances(
        link.ec2,
        ownerFilters(link.owner),
      )) {
        const node = members.get(InstanceId);
        for (const { Ebs } of BlockDeviceMappings) if (node && Ebs?.VolumeId) attached.set(Ebs.VolumeId, node);
      }
      return attached;
    },

    async detachVolume(VolumeId, { instanceId }) {
      await tolerate(link.ec2.DetachVolume({ VolumeId, InstanceId: instanceId }), 'busy', 'not-found');
    },

    async deleteVolume(VolumeId) {
      const [found] = await findVolumes(link.ec2, [
        ...ownerFilters(link.owner),
        { Name: 'volume-id', Values: [VolumeId] },
      ]);
      if (found?.State === 'in-use') return false;
      if (found && !found.State?.startsWith('delet')) await tolerate(link.ec2.DeleteVolume({ VolumeId }), 'not-found');
      return true;
    },

    recordsOf: (other) => softwareRecords(store, data.id, other),
    within: (cluster) => sessionFor(required(link.joined[cluster], `the joined cluster ${cluster}`), software, turn),
  };
}
