import { DroverError } from '../../errors.ts';
import { NOMAD } from '../agents/agent.ts';
import { managementToken, ServerApi, succeeded } from '../agents/api.ts';
import type { Session } from '../software.ts';

/** The token is derived, so it is known before the call and a repeated call proves it rather than losing it. */
export async function bootstrapAcls(session: Session): Promise<void> {
  const api = new ServerApi(session, NOMAD);
  await session.poll('nomad: ACLs', 300, async () => {
    const [bootstrap, self, keys] = await api.send('bootstrap', [
      {
        what: 'elect a leader and bootstrap its ACLs',
        method: 'POST',
        path: '/v1/acl/bootstrap',
        body: { BootstrapSecret: managementToken(NOMAD, session.secrets) },
        until: { status: [200, 400], seconds: 20 },
        discardBody: true,
      },
      {
        what: 'accept the management token',
        path: '/v1/acl/token/self',
        until: { status: [200], seconds: 3 },
        discardBody: true,
      },
      // A client that registers before there is a key to sign its identity backs off for a long time.
      {
        what: 'make its signing key',
        path: '/.well-known/jwks.json',
        until: { status: [200], contains: { text: '"kid"' }, seconds: 20 },
      },
    ]);
    if (!bootstrap || !self || !keys) throw new Error('An answer is missing');
    if (bootstrap.output.includes('already done') && [403, 404].includes(self.status)) {
      throw new DroverError({
        code: 'ACL_BOOTSTRAPPED_ELSEWHERE',
        message: "Nomad's ACLs are bootstrapped, but not with this cluster's management token",
        hint: "Someone else bootstrapped them, the token was deleted, or the state is another cluster's. Reset Nomad's ACL bootstrap and apply again, or delete the cluster.",
      });
    }
    if (!succeeded(self)) return api.notYet(succeeded(bootstrap) ? self : bootstrap);
    return keys.output.includes('"kid"') || api.notYet(keys);
  });
}
