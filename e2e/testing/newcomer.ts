import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { run } from './run.ts';

const QUICK_NPM = { npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' };

/** An empty folder, and the variables of someone who installs the package there and has no checkout on the PATH. */
export function newcomer() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'drover-home-')));
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'drover-package-')));
  const env = {
    ...process.env,
    ...QUICK_NPM,
    // Without the checkout's own Node, the package runs under the machine's, as a user's would.
    PATH: process.env
      .PATH!.split(delimiter)
      .filter((path) => !path.includes('node_modules'))
      .join(delimiter),
    DROVER_SANDBOX_DIR: join(home, 'sandbox'),
    XDG_DATA_HOME: join(home, 'data'),
    XDG_CACHE_HOME: join(home, 'cache'),
  };
  const withDrover = { ...env, PATH: join(folder, 'node_modules/.bin') + delimiter + env.PATH };

  async function cleanUp() {
    await run(['bash', '-c', 'drover sandbox down'], { cwd: folder, env: withDrover });
    for (const path of [folder, home]) rmSync(path, { recursive: true, force: true });
  }
  return { folder, env, withDrover, cleanUp };
}
