// Usage: node synthesize.ts FOLDER SETTINGS. A process of its own, so that the daemon never holds CDK or stale modules.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import type { StackSettings } from '@drover/cdk-app/stack-settings';
import { synthesize } from '@drover/cdk-app/synthesize';
import { STACK_NAME } from './deploy/template.ts';

const [outdir = '', settings = '{}'] = process.argv.slice(2);
const { templatePath } = await synthesize({
  outdir,
  stackName: STACK_NAME,
  settings: JSON.parse(settings) as StackSettings,
}).catch((error: Error) => {
  // Node would bury the message under the whole error object.
  console.error(error.message);
  process.exit(1);
});
renameSync(templatePath, join(outdir, 'template.json'));
