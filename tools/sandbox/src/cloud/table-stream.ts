import { DynamoDB, paginateScan, type AttributeValue } from '@aws-sdk/client-dynamodb';
import { randomUUID } from 'node:crypto';
import { arnOf } from '../gateway/account.ts';
import { AwsError } from '../gateway/aws-error.ts';
import type { Gateway } from '../gateway/types.ts';
import { jsonOf, jsonReply } from '../gateway/wire.ts';
import { adminConfig } from './client-config.ts';
import { matches, type AwsEvent, type Events, type Pattern } from './events.ts';
import type { Lambdas } from './lambda/lambdas.ts';

type Item = Record<string, AttributeValue>;

export interface Mapping {
  readonly EventSourceArn: string;
  readonly FunctionName: string;
  readonly FilterCriteria: { readonly Filters: readonly { readonly Pattern: string }[] };
}

/** A stand-in for the table's stream. It delivers only when told to, and then each item's net change since last time. */
export interface TableStream {
  define(id: string, mapping: Mapping): void;
  remove(id: string): void;
  /** Returns the events that the function has put on the bus. */
  deliver(): Promise<AwsEvent[]>;
}

export function createTableStream(gateway: Gateway, lambdas: Lambdas, events: Events): TableStream {
  const published: AwsEvent[] = [];
  let seen = new Map<string, Item>();
  const mappings = new Map<string, Mapping>();

  gateway.addService('events', async (request) => {
    if (request.action === 'EnableRule' || request.action === 'DisableRule') {
      const arn = arnOf('events', `rule/${(jsonOf(request) as { Name: string }).Name}`);
      await gateway.authorize(request.principal, `events:${request.action}`, arn);
      if (events.setState(arn, request.action === 'EnableRule' ? 'ENABLED' : 'DISABLED')) return jsonReply({});
      throw new AwsError('ResourceNotFoundException', `The rule ${arn} does not exist.`);
    }
    if (request.action !== 'PutEvents')
      throw new AwsError('UnknownOperationException', 'The sandbox has only PutEvents, EnableRule and DisableRule.');
    const { Entries } = jsonOf(request) as { Entries: { Source: string; DetailType: string; Detail: string }[] };
    if (Entries.length > 10) throw new AwsError('ValidationException', 'A request takes at most 10 entries.');
    await gateway.authorize(request.principal, 'events:PutEvents', arnOf('events', 'event-bus/default'), {
      'events:source': Entries.map(({ Source }) => Source),
    });
    for (const { Source, DetailType, Detail } of Entries) {
      published.push({ source: Source, 'detail-type': DetailType, detail: JSON.parse(Detail) as object });
    }
    return jsonReply({ FailedEntryCount: 0, Entries: Entries.map(() => ({ EventId: randomUUID() })) });
  });

  async function changes(TableName: string | undefined): Promise<object[]> {
    const [before, client] = [seen, new DynamoDB(adminConfig(gateway.url))];
    const items: Item[] = [];
    for await (const { Items = [] } of paginateScan({ client }, { TableName })) items.push(...Items);
    seen = new Map(items.map((item) => [JSON.stringify({ pk: item['pk'], sk: item['sk'] }), item]));
    return [...new Set([...before.keys(), ...seen.keys()])]
      .map((key) => ({ Keys: JSON.parse(key) as Item, OldImage: before.get(key), NewImage: seen.get(key) }))
      .filter(({ OldImage, NewImage }) => JSON.stringify(OldImage) !== JSON.stringify(NewImage))
      .map((dynamodb) => ({ dynamodb }));
  }

  return {
    define: (id, mapping) => void mappings.set(id, mapping),
    remove: (id) => void mappings.delete(id),
    async deliver() {
      const [mapping] = mappings.values();
      if (!mapping) throw new Error("No function reads the table's stream.");
      const { EventSourceArn, FunctionName, FilterCriteria } = mapping;
      const patterns = FilterCriteria.Filters.map((filter) => JSON.parse(filter.Pattern) as Pattern);
      const all = await changes(EventSourceArn.split('/')[1]);
      const Records = all.filter((record) => patterns.some((pattern) => matches(pattern, record)));
      const { error } = await lambdas.invoke(arnOf('lambda', `function:${FunctionName}`), JSON.stringify({ Records }));
      if (error) throw new Error(`${FunctionName} failed: ${error.errorMessage}`);
      return published.splice(0);
    },
  };
}
