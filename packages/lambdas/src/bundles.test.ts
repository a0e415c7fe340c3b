import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { buildBundles } from './bundles.ts';
import { FUNCTIONS } from './functions.ts';
import { SETTINGS } from './testing/invocation.ts';

const built = buildBundles();

test.each(Object.keys(FUNCTIONS))(
  'the %s bundle is at most 1.5 MB, and loads with nothing beside it',
  (name) => {
    const bundle = join(built, name, 'index.mjs');
    expect(statSync(bundle).size).toBeLessThanOrEqual(1_500_000);

    const cwd = mkdtempSync(join(tmpdir(), 'drover-bundle-'));
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    copyFileSync(bundle, join(cwd, 'index.mjs'));
    const env = {
      DROVER_SETTINGS: JSON.stringify(SETTINGS),
      AWS_REGION: 'eu-west-1',
      AWS_EC2_METADATA_DISABLED: 'true',
    };
    const script = "import('./index.mjs').then(({ handler }) => console.log(typeof handler))";
    expect(execFileSync(process.execPath, ['-e', script], { cwd, env, encoding: 'utf8' })).toBe('function\n');
  },
  30_000,
);
