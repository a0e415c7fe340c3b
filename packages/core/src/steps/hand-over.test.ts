import { expect, test } from 'vitest';
import { deployWith } from '../testing/deploy.ts';

test('a roll that outlasts an hour goes on in a second execution, as one operation', async () => {
  const { aws, clock, startApply, runUntil, finish, status } = await deployWith({ groups: { app: { count: 2 } } });
  const { id } = await startApply(
    { groups: { app: { count: 2, instanceType: 'c5.large', spot: true } } },
    'allowReplace=true',
  );
  await runUntil('Check health');
  clock.advance(3_600_000);
  aws.loseReply('StartExecution');
  expect(await finish()).toMatchObject({ id, state: 'succeeded' });
  expect([...aws.sfn.executions.keys()].filter((name) => name.startsWith(id))).toEqual([id, `${id}-round-1`]);
  expect((await status()).nodes.map(({ instanceType }) => instanceType)).toEqual(['c5.large', 'c5.large']);
});
