import { batchesOf } from '../batches.ts';
import { mapConcurrently } from '../model/together.ts';
import { AwsError } from './errors.ts';

type CommandClass = new (input: never) => { input: unknown; resolveMiddleware(...args: never[]): unknown };

type Output<C extends CommandClass> =
  ReturnType<InstanceType<C>['resolveMiddleware']> extends (args: never) => Promise<{ output: infer O }> ? O : never;

interface CallOptions {
  readonly abortSignal?: AbortSignal;
}

/** Only the AWS calls that are in use, as plain functions that throw `AwsError`. */
export type Calls<Commands extends Record<string, CommandClass>> = {
  readonly [Name in keyof Commands]: (
    input: InstanceType<Commands[Name]>['input'],
    options?: CallOptions,
  ) => Promise<Output<Commands[Name]>>;
};

/** An SDK client. */
export interface Sender {
  send(command: never, options?: CallOptions): Promise<unknown>;
}

/** Naming the commands one by one also lets the bundler drop the rest of the client. */
export function bindCalls<Commands extends Record<string, CommandClass>>(
  client: Sender,
  commands: Commands,
): Calls<Commands> {
  const calls = Object.entries(commands).map(([name, Command]) => [
    name,
    async (input: never, options?: CallOptions) => {
      try {
        return await client.send(new Command(input) as never, options);
      } catch (error) {
        throw error instanceof Error ? new AwsError(name, error) : error;
      }
    },
  ]);
  return Object.fromEntries(calls) as Calls<Commands>;
}

/** The same calls, cut off when the signal fires. */
export function withSignal<Service extends Record<string, (input: never, options?: CallOptions) => unknown>>(
  service: Service,
  abortSignal: AbortSignal,
): Service {
  const calls = Object.entries(service).map(([name, call]) => [name, (input: never) => call(input, { abortSignal })]);
  return Object.fromEntries(calls) as Service;
}

/** Every page of a listing, by whichever name its service has for the token. An empty page is not the end. */
export async function allPages<Page extends { NextToken?: string; NextMarker?: string; Marker?: string }, Item>(
  fetchPage: (token: string | undefined) => Promise<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  let token: string | undefined;
  do {
    const page = await fetchPage(token);
    items.push(...(itemsOf(page) ?? []));
    token = page.NextToken ?? page.NextMarker ?? page.Marker;
  } while (token);
  return items;
}

const MAX_FILTER_VALUES = 200;
/** A long list of values must not use up the account's burst of Describe calls. */
const BATCHES_AT_ONCE = 4;

export interface ValueFilter {
  Name: string;
  Values: string[];
}

/** An EC2 filter, unlike a list of ids, does not fail the whole call for one that is unknown. All its filters share one limit. */
export async function listWhere<Page extends { NextToken?: string }, Item>(
  call: (query: { Filters: ValueFilter[]; NextToken?: string }) => Promise<Page>,
  [Name, values]: [string, readonly string[]],
  itemsOf: (page: Page) => Item[] | undefined,
  further: readonly ValueFilter[] = [],
): Promise<Item[]> {
  const room = MAX_FILTER_VALUES - further.flatMap(({ Values }) => Values).length;
  const found = await mapConcurrently(BATCHES_AT_ONCE, batchesOf(room, [...new Set(values)]), (Values) =>
    allPages((NextToken) => call({ Filters: [{ Name, Values }, ...further], NextToken }), itemsOf),
  );
  return found.flat();
}
