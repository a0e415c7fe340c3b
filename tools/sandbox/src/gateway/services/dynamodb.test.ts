import { expect, test } from 'vitest';
import { jsonOf, jsonReply } from '../wire.ts';
import { dynamodbService } from './dynamodb.ts';

const key = (sk) => ({ pk: { S: 'p' }, sk: { S: sk } });
const put = (sk, more = {}) => ({ PutRequest: { Item: { ...key(sk), ...more } } });

/** `seen` is what reaches moto, in order. */
async function table() {
  const seen = [];
  const backend = {
    forward: async (_, { action }) => (seen.push(action), jsonReply({})),
    json: async (_, __, { RequestItems }) => (seen.push(RequestItems.t), {}),
  };
  const service = dynamodbService({ backend, guard: { check: async () => undefined } });
  const call = async (action, input) => jsonOf(await service({ action, body: Buffer.from(JSON.stringify(input)) }));
  const KeySchema = [{ AttributeName: 'pk' }, { AttributeName: 'sk' }];
  await call('CreateTable', { TableName: 't', KeySchema });
  seen.length = 0;
  return { seen, call, write: (...t) => call('BatchWriteItem', { RequestItems: { t } }) };
}

test('plain writes are read back at once, and reach moto only before a call that depends on them', async () => {
  const { seen, call, write } = await table();
  await write(put('a'), put('b'), put('c'));
  await write({ DeleteRequest: { Key: key('c') } });
  expect(await call('GetItem', { TableName: 't', Key: key('a') })).toEqual({ Item: key('a') });
  expect(seen).toEqual([]);

  await call('TransactWriteItems', { TransactItems: [{ Put: { TableName: 't', Item: key('b') } }] });
  await call('Scan', { TableName: 't' });
  expect(seen).toEqual([[put('b')], 'TransactWriteItems', [put('a'), { DeleteRequest: { Key: key('c') } }], 'Scan']);
});

test('a write that moto might refuse is left to moto', async () => {
  const { seen, write } = await table();
  await write(put(''));
  await write(put('a', { count: { N: 'many' } }));
  expect(seen).toEqual(['BatchWriteItem', 'BatchWriteItem']);
});
