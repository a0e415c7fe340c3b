import { join } from 'node:path';
import { cached } from './cache.ts';
import { hasMicromamba, installFromCondaForge } from './conda.ts';
import { isInstalled, type Log } from './execute.ts';

const VERSION = '5.1.22';

/** Returns the path of `moto_server`, installing it on first use. */
export async function ensureMoto(log: Log): Promise<string> {
  const environment = await cached(`moto-${VERSION}`, async (folder, run) => {
    if (hasMicromamba()) {
      log(`Installing moto ${VERSION} from conda-forge (first run only)`);
      return installFromCondaForge(run, folder, [`moto=${VERSION}`, 'flask', 'flask-cors']);
    }
    if (!isInstalled('python3')) {
      throw new Error('The sandbox needs moto. Install micromamba, or Python 3 with its venv module, and try again.');
    }
    log(`Installing moto ${VERSION} from PyPI (first run only)`);
    await run(['python3', '-m', 'venv', folder]);
    await run([
      join(folder, 'bin/pip'),
      'install',
      '--quiet',
      '--disable-pip-version-check',
      `moto[server]==${VERSION}`,
    ]);
  });
  return join(environment, 'bin/moto_server');
}
