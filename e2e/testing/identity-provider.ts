import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import Provider from 'oidc-provider';

const SELF_SIGNED =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=provider -addext subjectAltName=IP:127.0.0.1';

/** An OpenID provider on loopback. It signs in whoever the header `x-person` names, with that person's groups. */
export async function startIdentityProvider(groupsOf: Record<string, string[]>) {
  const key = execFileSync('openssl', SELF_SIGNED.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  const ca = key.slice(key.indexOf('-----BEGIN CERTIFICATE'));
  const server = createServer({ key, cert: ca });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const [issuer, clientId, clientSecret] = [`https://127.0.0.1:${port}`, 'drover', randomUUID().replaceAll('-', '')];

  const redirect_uris = [4649, 8250].map((callback) => `http://localhost:${callback}/oidc/callback`);
  const provider = new Provider(issuer, {
    clients: [{ client_id: clientId, client_secret: clientSecret, redirect_uris }],
    claims: { email: ['email'], groups: ['groups'] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, groups: groupsOf[sub] }),
    }),
  });

  async function signIn(request, response) {
    const accountId = request.headers['x-person'];
    const grant = new provider.Grant({ accountId, clientId });
    grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  }
  const serve = provider.callback();
  server.on('request', (request, response) =>
    (request.url.startsWith('/interaction/') ? signIn : serve)(request, response),
  );
  return { port, issuer, ca, clientId, clientSecret, stop: () => server.close().closeAllConnections() };
}

/** Takes the place of `xdg-open`, with which both commands start a browser. */
export const browserScript = (caFile: string) =>
  `#!/bin/sh\ncurl -q -sL --noproxy '*' --cookie '' --cacert '${caFile}' -H "x-person: $PERSON" "$1" >/dev/null 2>&1 &\n`;
