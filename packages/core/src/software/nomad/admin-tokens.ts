import * as z from 'zod';
import type { AdminTokens } from '../hashicorp/admin-tokens.ts';
import { NOMAD } from './agent.ts';

const tokenList = z.array(
  z.object({ AccessorID: z.string(), Name: z.string(), Type: z.string(), Global: z.boolean().default(false) }),
);

/** Nomad gives this name to the token of every bootstrap, and so to each of Drover's own. */
const OWN_NAME = 'Bootstrap Token';

export const nomadAdminTokens: AdminTokens = {
  agent: NOMAD,
  resetFile: 'server/acl-bootstrap-reset',
  create: (Name) => ({
    what: 'create a management token',
    method: 'POST',
    path: '/v1/acl/token',
    body: { Name, Type: 'management', Global: true },
  }),
  async list(api) {
    const [answer] = await api.sendWithRetry('list administrators', [
      { what: 'list its tokens', path: '/v1/acl/tokens' },
    ]);
    return api
      .read(answer, tokenList)
      .filter(({ Type }) => Type === 'management')
      .map(({ AccessorID, Name, Global }) => ({
        accessor: AccessorID,
        isGlobal: Global,
        mayReplicate: Name === OWN_NAME,
      }));
  },
};
