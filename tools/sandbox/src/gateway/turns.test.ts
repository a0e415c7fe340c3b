import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { inTurns } from './turns.ts';

function counter(statuses: number[] = []) {
  const seen = { calls: 0, value: 0, active: 0, mostActive: 0 };
  const forward = inTurns(async (_, { headers }) => {
    seen.calls += 1;
    seen.mostActive = Math.max(seen.mostActive, ++seen.active);
    await setImmediate();
    seen.active -= 1;
    if (String(headers['x-amz-target']).endsWith('PutItem')) seen.value += 1;
    return { status: statuses.shift() ?? 200, headers: {}, body: String(seen.value) };
  });
  const call = async (action: string, service = 'dynamodb') =>
    (
      await forward(service, {
        method: 'POST',
        url: '/',
        headers: { 'x-amz-target': `X.${action}` },
        body: Buffer.from('{}'),
      })
    ).body;
  return { seen, call };
}

describe('calls to moto', () => {
  it('repeats no read until its own service is written to', async () => {
    const { seen, call } = counter();
    await call('GetItem');
    await call('PutParameter', 'ssm');
    await call('GetItem');
    expect(seen.calls).toBe(2);
  });

  it('go one at a time, and a read sees every write that came before it', async () => {
    const { seen, call } = counter();
    expect(
      await Promise.all(['GetItem', 'PutItem', 'GetItem', 'PutItem', 'GetItem'].map((action) => call(action))),
    ).toEqual(['0', '1', '1', '2', '2']);
    expect(seen.mostActive).toBe(1);
  });

  it("does not remember a failure of moto's", async () => {
    const { seen, call } = counter([500]);
    for (let turn = 0; turn < 3; turn++) await call('GetItem');
    expect(seen.calls).toBe(2);
  });
});
