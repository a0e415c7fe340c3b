import type { ResourceChange } from '../../model/review.ts';

/** One thing that a file asks of the account. Two are the same thing if their kinds, names and details are. */
export interface Item extends Pick<ResourceChange, 'kind' | 'name' | 'detail' | 'builtIn'> {
  /** Its coming widens access, unless the other file has allowed as much already. */
  readonly widens?: boolean;
  /** Its going widens access. */
  readonly restricts?: boolean;
}
