import { AwsError, isProfileLag } from '../aws/errors.ts';
import { TransientError } from '../errors.ts';
import { mapConcurrently } from '../model/together.ts';
import type { NetworkContext } from './network-context.ts';

const CONCURRENCY = 8;
const BACKOFF_MILLISECONDS = [250, 500, 1000, 2000, 4000, 8000];

/** Works on a few items at a time. */
export const forEach = <T, Result>(items: readonly T[], work: (item: T) => Promise<Result>): Promise<Result[]> =>
  mapConcurrently(CONCURRENCY, items, work);

/** A right that rests on a new resource's tag is denied until IAM sees that tag. */
const isNotVisibleYet = (error: AwsError): boolean =>
  error.kind === 'not-found' ||
  error.kind === 'denied' ||
  isProfileLag(error) ||
  /^(Invalid(SecurityGroup|Subnet|Target)(Exception)?|Gateway\.NotAttached)$/.test(error.code);

const isAlreadyThere = (error: AwsError): boolean =>
  error.kind === 'exists' ||
  error.kind === 'busy' ||
  /^(InvalidSubnet\.Conflict|TargetGroupAssociationLimit)/.test(error.code) ||
  // A profile holds one role, so IAM takes adding it twice for a breach of that limit.
  (error.call === 'AddRoleToInstanceProfile' && error.kind === 'quota');

/**
 * Makes a change that rests on an eventually consistent read. What was just made may not be seen yet, so the call is
 * tried again; if the listing was out of date, the step has to start over from a new one.
 */
export async function change<T>({ clock }: Pick<NetworkContext, 'clock'>, call: () => Promise<T>): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof AwsError) || !(isNotVisibleYet(error) || isAlreadyThere(error))) throw error;
      const pause = BACKOFF_MILLISECONDS[attempt];
      if (pause === undefined && error.kind === 'denied') throw error;
      if (pause === undefined || !isNotVisibleYet(error)) throw new TransientError(error.message, { cause: error });
      await clock.sleep(pause);
    }
  }
}

export const sameItems = (some: readonly unknown[], others: readonly unknown[]): boolean =>
  new Set(some).size === new Set(others).size && some.every((item) => others.includes(item));
