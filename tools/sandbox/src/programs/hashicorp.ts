import { copyFile, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from './cache.ts';
import { hasMicromamba, installFromCondaForge } from './conda.ts';
import type { Execute, Log } from './execute.ts';
import { ensureHostTools } from './host-tools.ts';

/** The versions that the sandbox runs, and so the defaults in its stack settings. */
export const VERSIONS = { consul: '1.8.7', nomad: '1.11.3' } as const;

export type Program = keyof typeof VERSIONS;

/** Returns the path of the real Linux program, installing it on first use. */
export async function ensureProgram(program: Program, log: Log): Promise<string> {
  const version = VERSIONS[program];
  const entry = await cached(`${program}-${version}`, async (folder, run) => {
    const scratch = join(folder, 'scratch');
    await mkdir(folder);
    log(`Installing ${program} ${version} (first run only)`);
    const file = program === 'consul' ? await consulFromDebian(run, scratch, log) : await fromConda(run, scratch);
    await copyFile(file, join(folder, program));
    await rm(scratch, { recursive: true });
  });
  return join(entry, program);

  async function fromConda(run: Execute, scratch: string): Promise<string> {
    hasMicromamba();
    await installFromCondaForge(run, scratch, ['--no-deps', `${program}=${version}`]);
    return join(scratch, 'bin', program);
  }
}

async function consulFromDebian(run: Execute, scratch: string, log: Log): Promise<string> {
  await ensureHostTools(['mmdebstrap'], log);
  await run(['mmdebstrap', '--quiet', '--variant=extract', '--include=consul', 'bullseye', scratch]);
  return join(scratch, 'usr/bin/consul');
}
