import type { ClusterSecrets, IssuedSecrets } from '../kit/secrets.ts';
import type { RancherApi } from './api.ts';
import { rancherSettings } from './settings.ts';
import { createToken, deleteTokens, isDue, ISSUED, LIST_TOKENS, tokenIn, tokenList } from './sign-in.ts';

const DESCRIPTION = "Drover's operators";

/** Gives the token that operators get. In a cluster of release 0.1.0 it is Drover's own, until the first rotation. */
export const operatorToken = (secrets: ClusterSecrets, issued: IssuedSecrets): string | undefined =>
  tokenIn(issued, secrets.generation === undefined ? ISSUED.token : ISSUED.operatorToken)?.token;

/**
 * Keeps one token for the operators. When its generation has ended, every other token of the admin goes with it, so the
 * admin's password must have changed first.
 */
export async function keepOperatorToken(api: RancherApi): Promise<void> {
  const { session } = api;
  const { generation } = session.secrets;
  if (generation === undefined || rancherSettings(session.spec).token) return;
  await api.stage("operators' token", async () => {
    const issued = await session.issued();
    const held = tokenIn(issued, ISSUED.operatorToken);
    const [listing] = await api.send([LIST_TOKENS]);
    const present = api.read(listing, tokenList).data.filter(({ id }) => id !== tokenIn(issued)?.id);
    const kept = held && !isDue(session, held) ? present.find(({ id }) => id === held.id) : undefined;
    const isRotated = generation > 0 && held?.generation !== generation;
    const others = present.filter((token) => token !== kept && (isRotated || token.description === DESCRIPTION));
    await deleteTokens(
      api,
      others.map(({ id }) => id),
    );
    if (!kept) await session.keepIssued({ [ISSUED.operatorToken]: await createToken(api, DESCRIPTION) });
  });
}
