export { KEY, PARTITION } from './keys.ts';
export { KEY_PART } from './secrets/cluster-key.ts';
export { deriveSecrets } from './secrets/derive.ts';
export { COPIES_FOLDER } from './copies/destination.ts';
