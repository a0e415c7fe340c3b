import { required } from '../../errors.ts';
import type { Action, ActionResult } from '../../model/actions.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { together } from '../../model/together.ts';
import type { Complaint, Question } from '../../software/kit/monitoring.ts';
import type { Software } from '../../software/kit/software.ts';
import type { Inventory } from '../../state/inventory.ts';
import { deriveSecrets } from '../../state/secrets/derive.ts';
import type { SecretStore } from '../../state/secrets/secret-store.ts';
import type { Owner } from '../../tags.ts';
import type { ChannelDeps, NodeChannel, SentCommand } from '../run-command/channel.ts';
import { nodeChannel } from '../run-command/node-channel.ts';
import { pollUntil } from '../run-command/probes.ts';

const ANSWER_SECONDS = 20;

export interface AskDeps extends Omit<ChannelDeps, 'replyKey'> {
  readonly secrets: Pick<SecretStore, 'get' | 'issued'>;
}

/** One software, as the cluster of the nodes that run it, and the server to ask. */
export interface Asked {
  readonly software: Software;
  readonly cluster: Cluster;
  readonly server: Member;
}

/** Sends one sealed command outside an operation. Gives its results, or else says why there are none. */
export async function askNode(
  deps: AskDeps & { readonly channel: NodeChannel; readonly inventory: Inventory },
  task: { readonly node: Member; readonly actions: readonly Action[]; readonly comment: string },
): Promise<readonly ActionResult[] | string> {
  const [{ channel, clock, inventory }, { node, actions, comment }] = [deps, task];
  const { instanceId, name } = node;
  const envelopeKey = required(inventory.node(name).envelopeKey, `the key of ${name}`);
  const sent: SentCommand[] = [];
  await channel.send([{ target: { instanceId, envelopeKey }, actions }], {
    comment,
    onSent: (command) => Promise.resolve(void sent.push(command)),
  });
  const outcome = await pollUntil(deps, clock.now() + ANSWER_SECONDS * 1000, async () => {
    const found = (await channel.collect(sent)).get(instanceId);
    return found?.state === 'pending' ? undefined : (found ?? null);
  });
  const reply = outcome?.state === 'done' ? outcome.reply : undefined;
  return reply && !reply.failure ? reply.results : (reply?.failure?.message ?? 'No reply came.');
}

async function ask(
  deps: Parameters<typeof askNode>[0],
  asked: Asked,
  question: Question,
  mayRetry = true,
): Promise<Complaint[]> {
  const { software, cluster, server: node } = asked;
  const comment = `${cluster.name}: check ${software.name}`;
  const results = await askNode(deps, { node, actions: question.actions, comment });
  if (typeof results !== 'string') return question.read(results);
  // One lost command says nothing about the software.
  if (mayRetry) return ask(deps, asked, question, false);
  return [{ reason: `${node.name} did not say how ${software.name} is. ${results}` }];
}

/** Asks one server of each software about all its members, with one sealed command each. */
export async function askServers(
  deps: AskDeps,
  { owner, inventory }: { readonly owner: Owner; readonly inventory: Inventory },
  asked: readonly Asked[],
): Promise<(Complaint & { readonly software: string })[]> {
  if (asked.length === 0) return [];
  const root = required(await deps.secrets.get(owner), `the secrets of ${owner.cluster}`);
  const [channel, derived] = [nodeChannel({ ...deps, replyKey: root.replyKey }), deriveSecrets(root)];
  const complaints = await together(
    asked.map(async (one) => {
      const view = required(one.software.monitoring.view, `the view of ${one.software.name}`);
      const question = await view.ask(one.cluster, derived, () => deps.secrets.issued(owner));
      const found = await ask({ ...deps, channel, inventory }, one, question);
      return found.map((complaint) => ({ ...complaint, software: one.software.name }));
    }),
  );
  return complaints.flat();
}
