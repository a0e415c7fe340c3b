import { itemsInPage, type Item, type Value } from './dynamodb-limits.ts';

export interface Read {
  readonly Key?: Item;
  readonly KeyConditionExpression?: string;
  readonly ExpressionAttributeValues?: Item;
  readonly ExclusiveStartKey?: Item;
  readonly ScanIndexForward?: boolean;
  readonly Limit?: number;
}

/** A table's items, which answer most of Drover's calls far sooner than moto does. */
export interface TableCopy {
  /** With no item, deletes. */
  write(key: Item, item: Item | undefined): void;
  /** Takes a write that moto has not seen. */
  writeAhead(key: Item, item: Item | undefined): void;
  /** The writes that moto has not seen, to these keys or to all. The caller must pass them on. */
  takeUnsent(keys?: readonly Item[]): object[];
  /** The reply to a plain GetItem or Query; undefined for anything else, and for whatever moto might refuse. */
  read(action: string, input: Read): object | undefined;
}

const GET_FIELDS = ['TableName', 'ConsistentRead', 'Key'];
const QUERY_FIELDS = [
  ...['TableName', 'ConsistentRead', 'KeyConditionExpression', 'ExpressionAttributeValues'],
  ...['ExclusiveStartKey', 'ScanIndexForward', 'Limit'],
];
const KEY_CONDITION = /^pk = (:\w+)(?: AND begins_with\(sk, (:\w+)\))?$/;

const byBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const nameOf = ({ pk, sk }: Item) => JSON.stringify([pk?.S, sk?.S]);
const keyOf = ({ pk, sk }: Item) => ({ pk, sk });

function textKey(key: Item): { pk: string; sk: string } | undefined {
  const [pk, sk] = [key.pk?.S, key.sk?.S];
  return pk && sk && Object.keys(key).length === 2 ? { pk, sk } : undefined;
}

/** Whether this is a write that moto could find no fault with. */
export function isPlainWrite({ Key, Item }: { Key?: Item; Item?: Item }): boolean {
  const key = textKey(Key ?? (keyOf(Item ?? {}) as Item));
  const isPlain = (value: Value) =>
    Object.keys(value).length === 1 && (typeof value.S === 'string' || /^\d{1,15}$/.test(value.N ?? ''));
  return key !== undefined && Buffer.byteLength(key.pk + key.sk) <= 1024 && Object.values(Item ?? {}).every(isPlain);
}

/** For a table whose keys are the strings `pk` and `sk`. */
export function emptyTableCopy(): TableCopy {
  const partitions = new Map<string, Map<string, Item>>();
  const unsent = new Map<string, object>();

  function query(input: Read): object | undefined {
    const {
      ExpressionAttributeValues: values = {},
      ExclusiveStartKey,
      ScanIndexForward = true,
      Limit = Infinity,
    } = input;
    const [, pkName = '', prefixName] = KEY_CONDITION.exec(input.KeyConditionExpression ?? '') ?? [];
    const [pk, prefix] = [values[pkName]?.S, prefixName ? values[prefixName]?.S : ''];
    if (!pk || prefix === undefined || (prefixName && !prefix)) return undefined;
    if (Object.keys(values).length !== (prefixName ? 2 : 1) || Limit < 1) return undefined;
    const start = ExclusiveStartKey && textKey(ExclusiveStartKey);
    if (ExclusiveStartKey && !(start?.pk === pk && start.sk.startsWith(prefix))) return undefined;

    const order = (a: string, b: string) => (ScanIndexForward ? byBytes(a, b) : byBytes(b, a));
    const found = [...(partitions.get(pk) ?? [])]
      .filter(([sk]) => sk.startsWith(prefix) && (!start || order(sk, start.sk) > 0))
      .sort(([a], [b]) => order(a, b))
      .map(([, item]) => item);
    const Items = found.slice(0, Math.min(Limit, itemsInPage(found)));
    // DynamoDB gives a key whenever it reaches the limit, even with nothing more to come.
    const last = Items.length === Limit || Items.length < found.length ? Items.at(-1) : undefined;
    return { Items, Count: Items.length, ScannedCount: Items.length, LastEvaluatedKey: last && keyOf(last) };
  }

  function write({ pk, sk }: Item, item: Item | undefined): void {
    const partition = partitions.get(pk?.S ?? '') ?? new Map<string, Item>();
    partitions.set(pk?.S ?? '', partition);
    if (item) partition.set(sk?.S ?? '', item);
    else partition.delete(sk?.S ?? '');
  }

  return {
    write,
    writeAhead(key, item) {
      write(key, item);
      unsent.set(nameOf(key), item ? { PutRequest: { Item: item } } : { DeleteRequest: { Key: key } });
    },
    takeUnsent: (keys) =>
      (keys?.map(nameOf) ?? [...unsent.keys()]).flatMap((name) => {
        const request = unsent.get(name);
        unsent.delete(name);
        return request ?? [];
      }),
    read(action, input) {
      const hasOnly = (fields: string[]) => Object.keys(input).every((field) => fields.includes(field));
      if (action === 'Query') return hasOnly(QUERY_FIELDS) ? query(input) : undefined;
      const key = action === 'GetItem' && hasOnly(GET_FIELDS) ? textKey(input.Key ?? {}) : undefined;
      return key && { Item: partitions.get(key.pk)?.get(key.sk) };
    },
  };
}
