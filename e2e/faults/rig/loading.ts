import { registerHooks } from 'node:module';

const STAND_INS = import.meta.resolve('./stand-ins.ts');
const REPLACED = /\/security\/(releases|envelope|reply-key)\.ts$|\/simulated\/keys\.ts$|\/s3-request-presigner\//;

export interface Mutant {
  /** The end of a source file's path. */
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

/** Puts in the stand-ins, and changes the mutant's file as it is loaded. */
export function adjustModules(mutant?: Mutant) {
  registerHooks({
    resolve(specifier, context, next) {
      const resolved = next(specifier, context);
      return REPLACED.test(resolved.url) && context.parentURL !== STAND_INS ? next(STAND_INS, context) : resolved;
    },
    load(url, context, next) {
      const loaded = next(url, context);
      if (!mutant || !url.endsWith(mutant.file)) return loaded;
      const source = String(loaded.source);
      if (!source.includes(mutant.from)) throw new Error(`${mutant.file} no longer says: ${mutant.from}`);
      return { ...loaded, source: source.replace(mutant.from, mutant.to) };
    },
  });
}
