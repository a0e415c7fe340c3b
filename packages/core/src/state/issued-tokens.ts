import { createPublicKey } from 'node:crypto';
import { seal, unseal } from '../crypto/envelope.ts';
import { loadReplyKey, type ReplyKey } from '../crypto/reply-key.ts';
import type { Transfers } from './transfers.ts';

export interface IssuedTokens {
  put(software: string, token: string): Promise<void>;
  get(software: string): Promise<string>;
}

/** Carries one operation's new tokens from its step to the API, in envelopes that only the cluster's own key opens. */
export function issuedTokens(transfers: Transfers, replyKey: ReplyKey, operation: string): IssuedTokens {
  const { privateKey } = loadReplyKey(replyKey);
  const nameOf = (software: string): string => `tokens/${operation}/${software}`;
  return {
    put: (software, token) => transfers.put(nameOf(software), seal(Buffer.from(token), createPublicKey(privateKey))),
    get: async (software) => unseal(await transfers.get(nameOf(software)), privateKey).toString(),
  };
}
