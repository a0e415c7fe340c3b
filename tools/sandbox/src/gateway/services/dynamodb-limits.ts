import { AwsError } from '../aws-error.ts';

const MAX_ITEM_BYTES = 400 * 1024;
const MAX_TRANSACTION_BYTES = 4 * 1024 * 1024;
const MAX_EXPRESSION_BYTES = 4096;
const MAX_PAGE_BYTES = 1024 * 1024;
const MAX_PARTS: Readonly<Record<string, number>> = {
  TransactWriteItems: 100,
  TransactGetItems: 100,
  BatchGetItem: 100,
  BatchWriteItem: 25,
};

export interface Value {
  S?: string;
  N?: string;
  B?: string;
  SS?: string[];
  NS?: string[];
  BS?: string[];
  L?: Value[];
  M?: Item;
}
export type Item = Record<string, Value>;

/** One item's share of a call. */
export interface Part {
  readonly action: string;
  readonly TableName: string;
  readonly IndexName?: string;
  readonly Item?: Item;
  readonly Key?: Item;
  readonly KeyConditionExpression?: string;
  readonly ConditionExpression?: string;
  readonly UpdateExpression?: string;
  readonly ExpressionAttributeNames?: Record<string, string>;
  readonly ExpressionAttributeValues?: Item;
}

const sum = (sizes: number[]) => sizes.reduce((total, size) => total + size, 0);

function valueBytes(value: Value): number {
  if (value.S !== undefined) return Buffer.byteLength(value.S);
  if (value.N !== undefined) return Math.ceil(value.N.length / 2) + 1;
  if (value.B !== undefined) return Buffer.byteLength(value.B, 'base64');
  if (value.M) return 3 + Object.keys(value.M).length + itemBytes(value.M);
  if (value.L) return 3 + value.L.length + sum(value.L.map(valueBytes));
  const set = value.SS?.map((S) => ({ S })) ?? value.NS?.map((N) => ({ N })) ?? value.BS?.map((B) => ({ B }));
  return set ? sum(set.map(valueBytes)) : 1;
}

function itemBytes(item: Item): number {
  return sum(Object.entries(item).map(([name, value]) => Buffer.byteLength(name) + valueBytes(value)));
}

/** The size of an item after an update is moto's to check, since only it holds the item. */
export function checkLimits(action: string, parts: readonly Part[]): void {
  const invalid = (message: string) => new AwsError('ValidationException', message);
  const most = MAX_PARTS[action];
  if (most && (parts.length === 0 || parts.length > most)) throw invalid(`${action} takes from 1 to ${most} items`);
  const keys = parts.flatMap(({ TableName, Key, Item: { pk, sk } = Key ?? {} }) =>
    pk && sk ? [JSON.stringify([TableName, pk, sk])] : [],
  );
  if (new Set(keys).size < keys.length) throw invalid('Provided list of item keys contains duplicates');
  const sizes = parts.map((part) => itemBytes(part.Item ?? part.ExpressionAttributeValues ?? {}));
  if (parts.some((part, index) => part.Item && (sizes[index] ?? 0) > MAX_ITEM_BYTES)) {
    throw invalid('Item size has exceeded the maximum allowed size');
  }
  if (action === 'TransactWriteItems' && sum(sizes) > MAX_TRANSACTION_BYTES) {
    throw invalid('Transaction request cannot be larger than 4 MB');
  }
  const expressions = parts.flatMap((part) => [part.ConditionExpression ?? '', part.UpdateExpression ?? '']);
  if (expressions.some((text) => Buffer.byteLength(text) > MAX_EXPRESSION_BYTES)) {
    throw invalid('Expression size has exceeded the maximum allowed size');
  }
}

/** How many of the items fit into one page of a query or scan. */
export function itemsInPage(items: readonly Item[]): number {
  let bytes = 0;
  const last = items.findIndex((item) => (bytes += itemBytes(item)) >= MAX_PAGE_BYTES);
  return last === -1 ? items.length : last + 1;
}
