import { registerHooks } from 'node:module';

const STAND_INS = import.meta.resolve('./stand-ins.ts');
const REPLACED = /\/(lookup\/(releases|packages)|crypto\/envelope|crypto\/reply-key)\.ts$|\/simulated\/keys\.ts$/;

export interface Mutant {
  /** The end of a source file's path. */
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

/** The sweep's clusters are small, and would never leave an instance to be named beside the later steps. */
const AS_IF_LARGE: Mutant = { file: '/await-running.ts', from: 'NAMED_AT_LAUNCH = 90', to: 'NAMED_AT_LAUNCH = 1' };

/** The Rancher stand-in's controllers poll, which on the virtual clock would be most of the sweep's work. */
const UNHURRIED: Mutant = { file: '/rancher/repeat.ts', from: 'sleep(milliseconds)', to: 'sleep(milliseconds * 8)' };

/** Puts in the stand-ins, and changes the mutant's file as it is loaded. */
export function adjustModules(mutant?: Mutant, others = [AS_IF_LARGE, UNHURRIED]) {
  registerHooks({
    resolve(specifier, context, next) {
      const resolved = next(specifier, context);
      return REPLACED.test(resolved.url) && context.parentURL !== STAND_INS ? next(STAND_INS, context) : resolved;
    },
    load(url, context, next) {
      let loaded = next(url, context);
      for (const change of [...others, mutant]) {
        if (!change || !url.endsWith(change.file)) continue;
        const source = String(loaded.source);
        if (!source.includes(change.from)) throw new Error(`${change.file} no longer says: ${change.from}`);
        loaded = { ...loaded, source: source.replace(change.from, change.to) };
      }
      return loaded;
    },
  });
}
