import { expect, test } from 'vitest';
import { deploy, deployWith } from '../testing/deploy.ts';
import { database } from '../testing/files.ts';

const REBUILT = database({}, { cloudInit: { runcmd: ['true'] } });

test('the same apply again gets the operation that runs', async () => {
  const { aws, startApply } = deploy();
  const { id } = await startApply(database());
  expect((await startApply(database())).id).toBe(id);
  expect([...aws.sfn.executions.keys()]).toEqual([id]);
});

test('a change that loses a root disk is refused without consent, and changes nothing', async () => {
  const { aws, requestApply } = await deployWith(database());
  expect(await requestApply(REBUILT)).toMatchObject({
    status: 422,
    body: {
      code: 'CONSENT_NEEDED',
      title: expect.stringContaining('shop-db-1'),
      hint: expect.stringContaining('--allow-replace'),
    },
  });
  expect(aws.mutations()).toEqual([]);
  expect((await requestApply(REBUILT, 'allowReplace=true')).status).toBe(202);
});

test('an apply that names a plan starts only while that plan holds', async () => {
  const { plan, apply, requestApply } = await deployWith(database());
  const file = database({}, { count: 3 });
  const { id } = await plan(file);
  await apply(database({}, { count: 2 }));
  expect((await requestApply(file, `plan=${id}`)).body.code).toBe('PLAN_OUTDATED');
  expect((await requestApply(file, `plan=${(await plan(file)).id}`)).status).toBe(202);
});
