import { isInstalled, type Execute } from './execute.ts';

export const hasMicromamba = (): boolean => isInstalled('micromamba');

export async function installFromCondaForge(run: Execute, folder: string, packages: readonly string[]): Promise<void> {
  await run([
    'micromamba',
    'create',
    '-y',
    '-q',
    '-p',
    folder,
    '-c',
    'conda-forge',
    '--override-channels',
    ...packages,
  ]);
}
