import { AwsError } from '../aws-error.ts';
import type { Need } from '../iam/needs.ts';
import type { Principal } from '../types.ts';

/** `authorize` takes the resources of the call's own action, or whole needs. */
export type Authorize = (needs: readonly (string | Need)[]) => Promise<void>;

export type SsmActions = Readonly<
  Record<string, (input: never, authorize: Authorize, caller: Principal) => Promise<object>>
>;

export interface Paged {
  readonly MaxResults?: number;
  readonly NextToken?: string;
}

export const invalid = (message: string): AwsError => new AwsError('ValidationException', message);

export function pageOf<T>(
  { MaxResults, NextToken }: Paged,
  sizes: { least: number; usual: number; most: number },
  items: readonly T[],
): { items: T[]; NextToken?: string } {
  const [size, start] = [MaxResults ?? sizes.usual, Number(NextToken ?? 0)];
  if (size < sizes.least || size > sizes.most)
    throw invalid(`MaxResults must be from ${sizes.least} to ${sizes.most}.`);
  if (!Number.isInteger(start)) throw new AwsError('InvalidNextToken', 'The token is not valid.');
  return {
    items: items.slice(start, start + size),
    NextToken: start + size < items.length ? String(start + size) : undefined,
  };
}
