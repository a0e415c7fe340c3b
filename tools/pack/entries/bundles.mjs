import { fileURLToPath } from 'node:url';

/** The package carries its Lambdas ready built. */
export const buildBundles = () => fileURLToPath(new URL('lambdas', import.meta.url));
