import { digest } from '../../digest.ts';
import type { Member } from '../../model/cluster.ts';
import type { IssuedSecrets } from '../kit/secrets.ts';

/** /etc/hosts resolves this name to every server. A standby passes requests on to the active one. */
export const SHARED_NAME = 'vault.drover.internal';

/** Raft knows a server by this name, so its log stays true when replacements get other addresses. */
export const peerName = (node: Member): string => `${node.name}.${SHARED_NAME}`;

export const RAFT_PORT = 8201;

/** The KMS key has this name among the cluster's resources. */
export const KEY_RESOURCE = 'vault-unseal-key';

/** Vault's secrets have these names among the issued secrets. */
export const ROOT_TOKEN = 'vault/root-token';
export const RECOVERY_KEYS = 'vault/recovery-keys';
/** This holds the generation of both tokens, once all earlier ones are revoked. */
export const GENERATION = 'vault/generation';
const OWN_TOKEN = 'vault/drover-token';

const markOf = (rootToken = ''): string => `${digest(rootToken).slice(0, 8)}:`;

/** Drover's own token counts only beside the root token that it was stored with, as another may be another Vault's. */
export function ownTokenIn(issued: IssuedSecrets): string | undefined {
  const mark = markOf(issued[ROOT_TOKEN]);
  return issued[OWN_TOKEN]?.startsWith(mark) ? issued[OWN_TOKEN].slice(mark.length) : undefined;
}

export const storedTokens = (root: string, own: string): IssuedSecrets => ({
  [ROOT_TOKEN]: root,
  [OWN_TOKEN]: markOf(root) + own,
});

/** Gives the token with which Drover calls Vault. */
export const tokenIn = (issued: IssuedSecrets): string => ownTokenIn(issued) ?? issued[ROOT_TOKEN] ?? '';
