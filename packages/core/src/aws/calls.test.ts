import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { listWhere } from './calls.ts';

test('a long list of values is asked for four batches at a time, and answered in order', async () => {
  const ids = Array.from({ length: 2000 }, (_, index) => `i-${index}`);
  let [open, most] = [0, 0];
  async function describe({ Filters }) {
    most = Math.max(most, ++open);
    await setImmediate();
    open--;
    return { NextToken: undefined, found: Filters[0].Values };
  }
  expect(await listWhere(describe, ['instance-id', ids], (page) => page.found)).toEqual(ids);
  expect(most).toBe(4);
});
