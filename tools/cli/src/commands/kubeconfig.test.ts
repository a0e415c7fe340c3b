import { expect, test } from 'vitest';
import { drover, fakeApi } from '../testing/fake-api.ts';

test('it prints the named kubeconfig, and for an unknown name the names that there are', async () => {
  await fakeApi({
    'GET /v1/credentials/ranch': { env: {}, files: {}, kubeconfigs: { demo: '{\n"a": 1}', lab: '{}' } },
  });
  expect(await drover(['kubeconfig', 'ranch', 'demo'])).toMatchObject({ status: 0, stdout: '{\n"a": 1}\n' });
  expect(await drover(['kubeconfig', 'ranch', 'toString'])).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('demo, lab'),
  });
});
