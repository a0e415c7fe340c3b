import * as z from 'zod';
import { digest } from '../../digest.ts';
import type { Cluster, Member } from '../../model/cluster.ts';
import { ServerApi } from '../hashicorp/api.ts';
import { atPrimary } from '../hashicorp/joining/contact.ts';
import { aclMark, aclPrefix } from '../hashicorp/joining/remote.ts';
import { writeTokenFile } from '../hashicorp/token-file.ts';
import { succeeded, type Request } from '../kit/http.ts';
import type { Session } from '../kit/session.ts';
import { NOMAD } from './agent.ts';

const listed = z.array(z.object({ AccessorID: z.string(), Name: z.string() }));
const issued = z.object({ AccessorID: z.string(), SecretID: z.string() });

const policyStubs = z.array(z.object({ Name: z.string(), Description: z.string() }));

const markOf = (cluster: Cluster): string => `${aclMark(NOMAD, cluster)}: `;

const revocation = ({ AccessorID }: { AccessorID: string }): Request => ({
  what: 'revoke a token',
  method: 'DELETE',
  path: `/v1/acl/token/${AccessorID}`,
});

/** Revokes the tokens of a guest that is being deleted. */
export async function revokeTokenFiles(api: ServerApi): Promise<void> {
  const mark = markOf(api.session);
  const [tokens, policies] = await api.sendWithRetry('list ACLs', [
    { what: 'list its tokens', path: '/v1/acl/tokens' },
    atPrimary(NOMAD, api.session, { what: 'list its policies', path: '/v1/acl/policies' }),
  ]);
  const answers = await api.sendWithRetry('remove ACLs', [
    ...api
      .read(tokens, listed)
      .filter(({ Name }) => Name.startsWith(mark))
      .map(revocation),
    ...api
      .read(policies, policyStubs)
      .filter(({ Description }) => Description.startsWith(mark))
      .map(({ Name }): Request => ({
        what: `delete the policy ${Name}`,
        method: 'DELETE',
        path: `/v1/acl/policy/${Name}`,
      })),
  ]);
  const refused = answers.find((answer) => !succeeded(answer) && !/nonexistent|not found/.test(answer.output));
  if (refused) throw api.refusal(refused);
}

/** Nomad takes a chosen secret only from 2.0.3 on, so these tokens are made by Nomad and carried to their nodes. */
export async function deliverTokenFiles(session: Session): Promise<void> {
  const holders = session.members.flatMap((node) => {
    const file = NOMAD.tokenFile(node.spec);
    return file ? [{ node, file }] : [];
  });
  if (holders.length === 0 && !(await session.recall('has-token-files', z.boolean()))) return;
  await session.record('has-token-files', true);

  const api = new ServerApi(session, NOMAD);
  const mark = markOf(session);
  const tokenName = (node: Member): string =>
    mark + [node.name, node.instanceId, ...(node.rotation ? [node.rotation] : [])].join(' ');
  const policyName = (group: string): string => `${aclPrefix(NOMAD, session)}-group-${group}`;
  const policies = [...new Map(holders.map(({ node, file }) => [node.group, file.policy]))].map(
    ([group, Rules]): Request => ({
      what: `take the policy in groups.${group}.nomadToken`,
      method: 'POST',
      path: `/v1/acl/policy/${policyName(group)}`,
      body: { Name: policyName(group), Description: `${mark}token files`, Rules },
    }),
  );
  const [list, ...written] = await api.sendWithRetry('list tokens', [
    { what: 'list its tokens', path: '/v1/acl/tokens' },
    ...policies,
  ]);
  for (const answer of written) if (!succeeded(answer)) throw api.refusal(answer);

  const ours = api.read(list, listed).filter((token) => token.Name.startsWith(mark));
  const byName = new Map(ours.map((token) => [token.Name, token.AccessorID]));
  const kept = new Set(holders.map(({ node }) => byName.get(tokenName(node))));
  // A round sends nothing to the nodes that have their files. A new mount could hide one, so the volumes count too.
  const delivered = new Set(await session.recall('delivered-token-files', z.array(z.string())));
  const stampOf = (node: Member, accessor = byName.get(tokenName(node))): string =>
    digest(accessor, NOMAD.tokenFile(node.spec), node.spec.volumes).slice(0, 12);
  const { done = [], lacking = [] } = Object.groupBy(holders, ({ node }) =>
    delivered.has(stampOf(node)) ? 'done' : 'lacking',
  );
  const answers = await api.sendWithRetry('issue tokens', [
    ...lacking.map(({ node }): Request => {
      const what = `issue a token for ${node.name}`;
      const accessor = byName.get(tokenName(node));
      if (accessor) return { what, path: `/v1/acl/token/${accessor}` };
      const body = { Name: tokenName(node), Type: 'client', Policies: [policyName(node.group)] };
      return { what, method: 'POST', path: '/v1/acl/token', body };
    }),
    ...ours.filter((token) => !kept.has(token.AccessorID)).map(revocation),
  ]);
  const refused = answers.find((answer) => !succeeded(answer));
  if (refused) throw api.refusal(refused);

  const tasks = lacking.map(({ node, file }, index) => {
    const { AccessorID, SecretID } = api.read(answers[index], issued);
    return { node, actions: [writeTokenFile(NOMAD, file, SecretID)], stamp: stampOf(node, AccessorID) };
  });
  // A repair goes on beside a stopped node, which has its token from before.
  const online = await session.reachable(tasks.map(({ node }) => node));
  const isComing = (node: Member): boolean => node.standing === 'new' && !session.absent?.includes(node);
  const due = tasks.filter(({ node }) => isComing(node) || online.includes(node));
  await session.run('nomad: write token files', due);
  await session.record('delivered-token-files', [
    ...done.map(({ node }) => stampOf(node)),
    ...due.map(({ stamp }) => stamp),
  ]);
  if (holders.length === 0) await session.record('has-token-files', false);
}
