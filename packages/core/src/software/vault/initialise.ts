import * as z from 'zod';
import { digest } from '../../digest.ts';
import { DroverError, required } from '../../errors.ts';
import type { Action } from '../../nodes/actions.ts';
import { NotYet } from '../../workflow/progress.ts';
import { dataDirectory } from '../agents/agent.ts';
import { httpAction, succeeded } from '../agents/api.ts';
import { hasServed } from '../agents/servers.ts';
import type { Member, Session } from '../software.ts';
import { HEALTH, notYet, survey, waitingFor } from './api.ts';
import { RECOVERY_KEYS, ROOT_TOKEN } from './names.ts';
import { START, STOP, storageDirectory } from './node-setup.ts';
import { VAULT, vaultServers } from './settings.ts';

const RECORD = 'initialisation';
const MAX_FRESH_STARTS = 3;

/** Written before the call, and cleared once its reply is stored. Nothing uses the new Vault in between. */
const attemptSchema = z.object({
  /** Names the file in which the node saves the reply. */
  id: z.string(),
  node: z.string(),
  /** The storage that was empty before the call. */
  empty: z.array(z.string()),
  wiping: z.boolean(),
});
const recordSchema = z.object({ attempt: attemptSchema.optional() });
type Attempt = z.output<typeof attemptSchema>;

const replySchema = z.object({ root_token: z.string().min(1), recovery_keys_base64: z.array(z.string()).min(1) });

/** In memory, and for root alone. */
const REPLIES = '/run/drover/vault';
const readReply = ({ id }: Attempt): Action => ({
  do: 'exec',
  argv: ['cat', `${REPLIES}/${id}`],
  seconds: 10,
  mayFail: true,
});

/** A node keeps its volume through a replacement, unless the file names another. */
function storageOf({ name, spec }: Member): string {
  const { volumeIds, snapshot, adopt, mount } = spec.volumes['state'] ?? {};
  return `${name}/${digest([volumeIds, snapshot, adopt, mount])}`;
}

async function keep(session: Session, node: Member, saved: string | undefined): Promise<boolean> {
  let reply;
  try {
    reply = replySchema.parse(JSON.parse(saved ?? ''));
  } catch {
    return false;
  }
  await session.keepIssued({ [ROOT_TOKEN]: reply.root_token, [RECOVERY_KEYS]: reply.recovery_keys_base64.join(',') });
  await session.record(RECORD, {});
  await session.run('drop the reply', [{ node, actions: [{ do: 'remove', path: REPLIES }] }]);
  await session.report('Vault is initialised, and its recovery keys and root token are stored');
  return true;
}

async function call(
  session: Session,
  servers: readonly Member[],
  earlier: Attempt | undefined,
): Promise<true | NotYet> {
  // An earlier call may still be on its way, and two servers must never each found a Vault.
  const node = required(servers.find(({ name }) => name === earlier?.node) ?? servers[0], 'a Vault server');
  const id = earlier?.id ?? digest(session.operationId, session.now()).slice(0, 16);
  const attempt = { id, node: node.name, empty: servers.map(storageOf), wiping: false };
  await session.record(RECORD, { attempt });
  const what = 'initialise';
  const body = { recovery_shares: 5, recovery_threshold: 3 };
  const init = {
    ...httpAction(VAULT, '', { what, method: 'PUT', path: '/v1/sys/init', body }),
    saveTo: `${REPLIES}/${id}`,
  };
  const [[answer, saved] = []] = await session.run(`initialise ${id}`, [{ node, actions: [init, readReply(attempt)] }]);
  if (await keep(session, node, saved?.output)) return true;
  const failed = answer && !succeeded(answer) ? answer : { status: 0, output: '' };
  return notYet(session, node, { what, ...failed });
}

/** All stop before any is wiped, or a wiped server would copy the lost Vault back from the others. */
async function wipe(session: Session, servers: readonly Member[], attempt: Attempt): Promise<void> {
  await session.record(RECORD, { attempt: { ...attempt, wiping: true } });
  await session.report("The reply to Vault's initialisation was lost, so it starts again on empty storage");
  const onAll = (label: string, actions: (node: Member) => Action[]): Promise<unknown> => {
    const own = `${label} ${attempt.id}`;
    return session.once(own, () =>
      session
        .run(
          own,
          servers.map((node) => ({ node, actions: actions(node) })),
        )
        .then(() => true),
    );
  };
  await onAll('stop', () => [STOP]);
  await onAll('wipe', (node) => [{ do: 'remove', path: dataDirectory(VAULT, node.spec) }, storageDirectory(node)]);
  await onAll('start', () => [START]);
  await session.record(RECORD, {});
}

const notOurs = (node: Member): DroverError =>
  new DroverError({
    code: 'VAULT_INITIALISED_ELSEWHERE',
    node: node.name,
    message: `${node.name} holds a Vault to which this cluster has no root token. Its storage was left as it is.`,
    hint: "Someone else initialised it, or its state volume is another cluster's. Delete the cluster, and create it with blank state volumes or with `adopt: true` under the name that made them.",
  });

const storageLost = (session: Session, node: Member): DroverError =>
  new DroverError({
    code: 'VAULT_STORAGE_LOST',
    node: node.name,
    message: `${node.name} has served Vault, but the storage of every server is now empty.`,
    hint: `Mount the state volumes again, or run \`drover restore ${session.name}\`.`,
  });

async function advance(session: Session, freshStarts: number): Promise<true | NotYet> {
  const servers = vaultServers(session);
  const { attempt } = (await session.recall(RECORD, recordSchema)) ?? {};
  const wereEmpty = servers.filter((node) => attempt?.empty.includes(storageOf(node)));
  const again = waitingFor(
    session,
    servers[0],
    'SERVERS_NOT_READY',
    "The reply to Vault's initialisation keeps being lost",
  );
  if (attempt?.wiping) return wipe(session, wereEmpty, attempt).then(() => advance(session, freshStarts + 1));

  const states = await survey(session, servers, Object.values(HEALTH));
  const filled = states.filter(({ status }) => status !== 0 && status !== HEALTH.empty).map(({ node }) => node);
  const hasToken = (await session.issued())[ROOT_TOKEN] !== undefined;
  if (!attempt && filled[0]) {
    if (hasToken) return true;
    throw notOurs(filled[0]);
  }
  // A server that does not answer may hold a Vault.
  const silent = states.find(({ status }) => status === 0)?.node;
  if (silent) return waitingFor(session, silent, 'SERVERS_NOT_READY', `Vault does not answer on ${silent.name}`);
  const veteran = servers.find(hasServed);
  if (veteran && filled.length === 0) throw storageLost(session, veteran);
  if (!attempt || filled.length === 0) return call(session, servers, attempt);

  const caller = servers.find(({ name }) => name === attempt.node);
  if (caller) {
    // Vault counts as initialised some seconds before the call ends, which is about when it names a leader.
    const settle = httpAction(VAULT, '', {
      what: 'end',
      path: '/v1/sys/leader',
      until: { status: [200], contains: { text: '"leader_address":"https' }, seconds: 20 },
    });
    const [results] = await session.run('saved reply', [{ node: caller, actions: [settle, readReply(attempt)] }]);
    if (await keep(session, caller, results?.[1]?.output)) return true;
  }
  const stranger = filled.find((node) => !wereEmpty.includes(node) || hasServed(node));
  if (stranger) throw notOurs(stranger);
  if (freshStarts >= MAX_FRESH_STARTS) return again;
  return wipe(session, wereEmpty, attempt).then(() => advance(session, freshStarts + 1));
}

/** Returns once Vault is initialised and its root token is stored. Safe to repeat from any point. */
export async function initialise(session: Session): Promise<void> {
  await session.poll('initialise', 300, () => advance(session, 0));
}
