import { expect, test } from 'vitest';
import { consul } from '../software/registry.ts';
import { deployWith } from '../testing/deploy.ts';
import { consulCluster } from '../testing/files.ts';
import { lend } from '../testing/stand-ins.ts';

test('the secrets that software issues are renewed after 30 days, and not again at the next check', async () => {
  const { clock, check, finish } = await deployWith(consulCluster({ count: 1 }, { count: 0 }));
  const renewals = [];
  lend(consul, { rotation: { ...consul.rotation, renew: async ({ name }) => void renewals.push(name) } });
  for (const days of [29, 2, 1]) {
    clock.advance(days * 86_400_000);
    await check();
    await finish();
    expect(renewals).toEqual(days === 29 ? [] : ['shop']);
  }
});
