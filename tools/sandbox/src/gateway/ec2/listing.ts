import { AwsError } from '../aws-error.ts';
import type { Tags } from '../iam/needs.ts';
import type { Params } from '../params.ts';
import { notFound } from './ids.ts';

const MAX_FILTERS = 50;
const MAX_FILTER_VALUES = 200;
const MAX_IDS = 1000;

export interface Listing {
  /** The parameter that lists ids, and the field of an item that holds its own. */
  readonly idParameter: string;
  readonly idField: string;
  /** Each filter's name, with the path to its field after `=` unless that is the name in camel case. */
  readonly filters: string;
  readonly maxPage?: number;
}

/** Every value at a dotted path, through any lists on the way. */
export function valuesAt(item: unknown, path: string): string[] {
  const step = (values: unknown[], name: string) =>
    values.flatMap((value) => (value as Record<string, unknown>)[name] ?? []);
  return path.split('.').reduce(step, [item]).map(String);
}

function matcher(values: readonly string[]): (text: string) => boolean {
  const exact = new Set(values.filter((value) => !/[*?\\]/.test(value)));
  const translate = (token: string) =>
    token === '*' ? '.*' : token === '?' ? '.?' : token.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
  const patterns = values
    .filter((value) => !exact.has(value))
    .map((value) => new RegExp(`^${value.replace(/\\?./gs, translate)}$`, 's'));
  return (text) => exact.has(text) || patterns.some((pattern) => pattern.test(text));
}

function fieldReader(name: string, listing: Listing): (item: object) => string[] {
  const tags = (item: { tagSet?: Tags }) => item.tagSet ?? [];
  if (name === 'tag-key') return (item) => tags(item).map((tag) => tag.key);
  if (name.startsWith('tag:'))
    return (item) => tags(item).flatMap((tag) => (tag.key === name.slice(4) ? (tag.value ?? '') : []));
  const known = listing.filters.split(/\s+/).find((entry) => entry.split('=')[0] === name);
  if (!known) throw new AwsError('InvalidParameterValue', `The filter '${name}' is invalid, or unknown to the sandbox`);
  const path = known.split('=')[1] ?? name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  return (item) => valuesAt(item, path);
}

function filtersOf(params: Params, listing: Listing): ((item: object) => boolean)[] {
  const filters = params
    .items('Filter')
    .map((filter) => ({ name: filter.required('Name'), values: filter.list('Value') }));
  if (filters.length > MAX_FILTERS || filters.flatMap(({ values }) => values).length > MAX_FILTER_VALUES) {
    throw new AwsError(
      'FilterLimitExceeded',
      `A call takes ${MAX_FILTERS} filters and ${MAX_FILTER_VALUES} values in all`,
    );
  }
  return filters.map(({ name, values }) => {
    if (values.length === 0) throw new AwsError('InvalidParameterValue', `The filter '${name}' has no value`);
    const [read, matches] = [fieldReader(name, listing), matcher(values)];
    return (item) => read(item).some(matches);
  });
}

/** One page of a Describe call. Items come in the order of their ids, which is not that of their creation. */
export function pageOf<T extends object>(
  params: Params,
  listing: Listing,
  items: readonly T[],
): { items: T[]; nextToken?: string } {
  const idOf = (item: T) => String((item as Record<string, unknown>)[listing.idField]);
  const ids = new Set(params.list(listing.idParameter));
  const size = params.integer('MaxResults');
  if (ids.size > 0 && size !== undefined) {
    throw new AwsError('InvalidParameterCombination', `${listing.idParameter} cannot be used with MaxResults`);
  }
  if (ids.size > MAX_IDS) throw new AwsError('InvalidParameterValue', `A call takes at most ${MAX_IDS} ids`);
  if (size !== undefined && (size < 5 || size > (listing.maxPage ?? Infinity))) {
    throw new AwsError('InvalidParameterValue', `Value ( ${size} ) for parameter maxResults is invalid.`);
  }
  const present = new Set(items.map(idOf));
  const missing = [...ids].find((id) => !present.has(id));
  if (missing) throw notFound(missing);

  const filters = filtersOf(params, listing);
  const after = Buffer.from(params.text('NextToken') ?? '', 'base64url').toString();
  const found = items
    .filter(
      (item) => idOf(item) > after && (ids.size === 0 || ids.has(idOf(item))) && filters.every((fits) => fits(item)),
    )
    .sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  const page = found.slice(0, size);
  const last = page.length < found.length ? page.at(-1) : undefined;
  return { items: page, nextToken: last && Buffer.from(idOf(last)).toString('base64url') };
}
