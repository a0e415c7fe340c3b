import { AwsError } from '../aws-error.ts';
import type { Params } from '../params.ts';

/** Runs `create` unless an earlier call in the same scope, with the same token, has a result. */
export type Once<T> = (params: Params, scope: string, create: () => T) => T;

export function clientTokens<T>(): Once<T> {
  const seen = new Map<string, { readonly fingerprint: string; result?: T }>();
  return (params, scope, create) => {
    const token = params.text('ClientToken');
    if (token === undefined) return create();
    if (!/^[ -~]{1,64}$/.test(token)) {
      throw new AwsError('InvalidParameterValue', 'A client token has at most 64 ASCII characters.');
    }
    const fingerprint = params.fingerprint();
    // EC2 holds a token to its arguments even when the first call was refused for capacity.
    const entry = seen.get(`${scope}/${token}`) ?? { fingerprint };
    seen.set(`${scope}/${token}`, entry);
    if (entry.fingerprint !== fingerprint) {
      throw new AwsError('IdempotentParameterMismatch', 'The client token was used with other arguments.');
    }
    return (entry.result ??= create());
  };
}
