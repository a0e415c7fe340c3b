/** The version in the root package.json. */
export const VERSION = '0.1.0';

/** On every answer of the API. */
export const VERSION_HEADER = 'drover-version';
