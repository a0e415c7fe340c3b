import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import type { Authority } from '../../../crypto/authority.ts';
import { DroverError, required } from '../../../errors.ts';
import { certificatesIn } from '../../../model/fields/network.ts';
import { referenceName } from '../../../model/fields/secret-reference.ts';
import type { ClusterSpec } from '../../../model/spec.ts';
import type { ClusterSecrets } from '../../kit/secrets.ts';
import type { Agent } from '../agent.ts';
import { remoteOf, type Remote } from './remote.ts';

type Field = 'ca' | 'caKey' | 'gossipKey' | 'token';

const FORM: Record<Field, string> = {
  ca: 'a PEM certificate',
  caKey: 'an unencrypted EC or RSA private key, as PEM',
  gossipKey: '16, 24 or 32 bytes, as base64',
  token: 'a token',
};

/** `read` returns nothing, or throws, for a value of the wrong form. No message shows the value. */
function referenced<T>(
  agent: Agent,
  remote: Remote,
  secrets: ClusterSecrets,
  field: Field,
  read: (value: string) => T | false,
): T {
  const reference = required(remote[field], `${agent.program}.${remote.kind}.${field}`);
  const value = secrets.referenced(reference).trim();
  try {
    const result = read(value);
    if (result) return result;
  } catch {
    // The parser's message might quote the value.
  }
  throw new DroverError({
    code: 'JOIN_SECRET_INVALID',
    message: `${agent.program}.${remote.kind}.${field} refers to ${referenceName(reference)}, which does not hold ${FORM[field]}.`,
    hint: 'Correct its value, and apply again.',
  });
}

const foreignCas = (agent: Agent, remote: Remote, secrets: ClusterSecrets): X509Certificate[] =>
  referenced(agent, remote, secrets, 'ca', (pem) => {
    const all = certificatesIn(pem).map((one) => new X509Certificate(one));
    return all.length > 0 && all;
  });

/**
 * Gives the secrets of the cluster that owns the CA and tokens, or the file's references if that cluster is outside
 * this stack.
 */
function ownerOf(agent: Agent, spec: ClusterSpec, secrets: ClusterSecrets): ClusterSecrets | Remote {
  const remote = remoteOf(agent, spec);
  if (remote?.cluster === undefined) return remote ?? secrets;
  return required(secrets.joined?.[remote.cluster], `the secrets of ${remote.cluster}`);
}

/** Gives Drover's own token, which is never handed out. `operatorToken` gives the operators'. */
export function managementToken(agent: Agent, spec: ClusterSpec, secrets: ClusterSecrets): string {
  const owner = ownerOf(agent, spec, secrets);
  if (!('kind' in owner)) return owner.at(owner.generation).uuid(agent.program, 'management-token');
  return referenced(agent, owner, secrets, 'token', (token) => /^[!-~]{1,256}$/.test(token) && token);
}

export function gossipKey(agent: Agent, spec: ClusterSpec, secrets: ClusterSecrets): string {
  const owner = ownerOf(agent, spec, secrets);
  if (!('kind' in owner)) return owner.at(owner.rotation).key(agent.program, 'gossip');
  return referenced(agent, owner, secrets, 'gossipKey', (key) => {
    const bytes = Buffer.from(key, 'base64');
    return bytes.toString('base64') === key && [16, 24, 32].includes(bytes.length) && key;
  });
}

/** The certificates that the agents trust, as PEM. */
export function trustedCas(agent: Agent, spec: ClusterSpec, secrets: ClusterSecrets): string {
  const owner = ownerOf(agent, spec, secrets);
  if (!('kind' in owner)) return owner.caCertificate;
  const own = owner.caKey ? [] : [secrets.caCertificate];
  return [...foreignCas(agent, owner, secrets).map(String), ...own].join('');
}

function signingKey(pem: string): KeyObject | false {
  const key = createPrivateKey(pem);
  return (key.asymmetricKeyType === 'ec' || key.asymmetricKeyType === 'rsa') && key;
}

/** Gives the CA that signs a guest's certificates, or undefined if its own CA does. */
export function authorityOf(agent: Agent, spec: ClusterSpec, secrets: ClusterSecrets): Authority | undefined {
  const remote = remoteOf(agent, spec);
  if (remote?.cluster !== undefined) return required(secrets.joined?.[remote.cluster], remote.cluster).authority;
  if (!remote?.caKey) return undefined;
  const key = referenced(agent, remote, secrets, 'caKey', signingKey);
  const signer = foreignCas(agent, remote, secrets).find((one) => one.checkPrivateKey(key));
  if (signer) return { certificate: String(signer), privateKey: String(key.export({ type: 'pkcs8', format: 'pem' })) };
  const field = `${agent.program}.${remote.kind}`;
  throw new DroverError({
    code: 'JOIN_CA_MISMATCH',
    message: `${field}.caKey is not the key of any certificate in ${field}.ca.`,
    hint: 'Refer to the certificate and the key of one CA, and apply again.',
  });
}
