import type { DroverStackSettings } from '@drover/cdk-app/stack';
import type { Settings } from '@drover/core';
import { MIRROR_NAMES } from '@drover/core/software';
import { cpSync, globSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cached, cacheDirectory, recipeKey } from '../programs/cache.ts';
import type { Log } from '../programs/execute.ts';
import { VERSIONS } from '../programs/hashicorp.ts';
import { sourceHash, synthesize, THIS_CHECKOUT } from './checkout.ts';
import { STACK_NAME, type Template } from './deploy/template.ts';

const UNUSED_FOR_MS = 15 * 60_000;

export type ReleaseSource = Omit<Settings['releases'], 'versions'>;

/** The mirror's port differs from run to run, so the cached template holds these in place of its settings. */
const PLACEHOLDERS: ReleaseSource = {
  mirror: 'http://mirror.invalid',
  signingKeyUrl: 'http://signing-key.invalid',
  signingKeyFingerprint: 'F1'.repeat(20),
};

/**
 * Every site is mirrored, since one that is left out would be fetched from the internet. Another checkout would refuse a
 * name that it does not know, so it gets those that its manual lists.
 */
function mirrorsFor(checkout: string): Record<string, string> {
  const pages = globSync('docs/**/deploy.md', { cwd: checkout });
  const manual = pages.map((page) => readFileSync(join(checkout, page), 'utf8')).join('');
  const isKnown = (name: string): boolean => checkout === THIS_CHECKOUT || manual.includes(`\`${name}\``);
  return Object.fromEntries(MIRROR_NAMES.filter(isKnown).map((name) => [name, `${PLACEHOLDERS.mirror}/${name}`]));
}

export interface Assembly {
  template(releases: ReleaseSource): Template;
  /** Copies an asset out of the cache, which may be pruned while a sandbox runs, and returns its new folder. */
  copyAsset(key: string, parent: string): string;
}

function pruneAssemblies(): void {
  for (const name of readdirSync(cacheDirectory()).filter((entry) => /^assembly-\w+$/.test(entry))) {
    const folder = join(cacheDirectory(), name);
    const usedAt = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - usedAt < UNUSED_FOR_MS) continue;
    for (const ending of ['.done', '', '.lock']) rmSync(folder + ending, { recursive: true, force: true });
  }
}

interface AssemblyOptions {
  /** This checkout unless given. */
  readonly checkout?: string;
  readonly stackName?: string;
  readonly settings?: DroverStackSettings;
}

/** The stack's template and Lambda bundles, as `cdk deploy` would send them. Built only when a source has changed. */
export async function buildAssembly(log: Log, options: AssemblyOptions = {}): Promise<Assembly> {
  const { checkout = THIS_CHECKOUT, stackName = STACK_NAME, settings } = options;
  const { mirror: releaseMirror, ...signingKey } = PLACEHOLDERS;
  const context = {
    stackName,
    releaseMirror,
    ...signingKey,
    defaultVersions: VERSIONS,
    mirrors: mirrorsFor(checkout),
    // The role of the sample cluster file, so that its grant can be tried.
    accessRoles: ['platform/developer'],
    ...settings,
  };
  const hash = sourceHash(checkout);
  const folder = await cached(`assembly-${recipeKey(hash, context)}`, (outdir, run) => {
    log(`Building the Lambdas and synthesizing the stack of ${checkout}`);
    return synthesize(checkout, outdir, context, run);
  });
  // A source that was saved during the build makes the result good for this one use only.
  if (sourceHash(checkout) !== hash) rmSync(`${folder}.done`, { force: true });
  utimesSync(folder, new Date(), new Date());
  pruneAssemblies();

  return {
    template(releases) {
      let text = readFileSync(join(folder, `${stackName}.template.json`), 'utf8');
      for (const name of Object.keys(PLACEHOLDERS) as (keyof ReleaseSource)[]) {
        text = text.replaceAll(PLACEHOLDERS[name], () => releases[name]);
      }
      return JSON.parse(text) as Template;
    },
    copyAsset(key, parent) {
      const name = `asset.${basename(key, '.zip')}`;
      cpSync(join(folder, name), join(parent, name), { recursive: true, force: false });
      return join(parent, name);
    },
  };
}
