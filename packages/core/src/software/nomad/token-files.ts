import * as z from 'zod';
import { NOMAD } from '../agents/agent.ts';
import { ServerApi, succeeded, type Request } from '../agents/api.ts';
import { tokenFileOf, writeTokenFile } from '../agents/token-file.ts';
import { rotated } from '../agents/upkeep.ts';
import type { Member, Session } from '../software.ts';

const PREFIX = 'Managed by Drover: ';
const listed = z.array(z.object({ AccessorID: z.string(), Name: z.string() }));
const issued = z.object({ SecretID: z.string() });

const tokenName = (node: Member): string => PREFIX + [node.name, node.instanceId, ...rotated(node)].join(' ');
const policyName = (group: string): string => `drover-group-${group}`;

/** Nomad takes a chosen secret only from 2.0.3 on, so these tokens are made by Nomad and carried to their nodes. */
export async function deliverTokenFiles(session: Session): Promise<void> {
  const holders = session.members.flatMap((node) => {
    const file = tokenFileOf(NOMAD, node.spec);
    return file ? [{ node, file }] : [];
  });
  if (holders.length === 0 && !(await session.recall('has-token-files', z.boolean()))) return;
  await session.record('has-token-files', true);

  const api = new ServerApi(session, NOMAD);
  const policies = [...new Map(holders.map(({ node, file }) => [node.group, file.policy]))].map(
    ([group, Rules]): Request => ({
      what: `take the policy in groups.${group}.nomadToken`,
      method: 'POST',
      path: `/v1/acl/policy/${policyName(group)}`,
      body: { Name: policyName(group), Description: `${PREFIX}token files`, Rules },
    }),
  );
  const [list, ...written] = await api.sendSurely('list tokens', [
    { what: 'list its tokens', path: '/v1/acl/tokens' },
    ...policies,
  ]);
  for (const answer of written) if (!succeeded(answer)) throw api.refusal(answer);

  const ours = api.read(list, listed).filter((token) => token.Name.startsWith(PREFIX));
  const byName = new Map(ours.map((token) => [token.Name, token.AccessorID]));
  const kept = new Set(holders.map(({ node }) => byName.get(tokenName(node))));
  const answers = await api.sendSurely('issue tokens', [
    ...holders.map(({ node }): Request => {
      const what = `issue a token for ${node.name}`;
      const accessor = byName.get(tokenName(node));
      if (accessor) return { what, path: `/v1/acl/token/${accessor}` };
      const body = { Name: tokenName(node), Type: 'client', Policies: [policyName(node.group)] };
      return { what, method: 'POST', path: '/v1/acl/token', body };
    }),
    ...ours
      .filter((token) => !kept.has(token.AccessorID))
      .map((token): Request => ({
        what: 'revoke a token',
        method: 'DELETE',
        path: `/v1/acl/token/${token.AccessorID}`,
      })),
  ]);
  const refused = answers.find((answer) => !succeeded(answer));
  if (refused) throw api.refusal(refused);

  const tasks = holders.map(({ node, file }, index) => ({
    node,
    actions: [writeTokenFile(NOMAD, file, api.read(answers[index], issued).SecretID)],
  }));
  // A repair goes on beside a stopped node, which has its token from before.
  const online = await session.reachable(tasks.map(({ node }) => node));
  const due = tasks.filter(({ node }) => node.standing === 'new' || online.includes(node));
  if (tasks.length > 0) await session.run('nomad: write token files', due);
  else await session.record('has-token-files', false);
}
