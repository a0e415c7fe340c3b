import { afterAll, beforeAll, test } from 'vitest';
import { ok } from './testing/clusters.ts';
import { newcomer } from './testing/newcomer.ts';
import { follow } from './testing/pages.ts';
import { run } from './testing/run.ts';

const { folder, env, cleanUp } = newcomer();

beforeAll(() => ok(run(['npm', 'pack', '--pack-destination', folder], { env })));
afterAll(cleanUp);

test('the tutorial works word for word, in a folder with only the tarball, and prints what it shows', async () => {
  console.log(await follow('tutorial.md', { cwd: folder, env }));
}, 1_200_000);
