/** Where container hosts find the mirror. It is loopback, so Lambdas reach it too, but no proxy exception names it. */
export const MIRROR_ADDRESS = '127.0.0.80';

/** The name in the host image's apt sources and Docker settings. */
export const MIRROR_NAME = 'mirror.sandbox.test';

export interface Resource {
  /** Default: 200. */
  readonly status?: number;
  readonly body: Buffer | { readonly file: string };
  readonly headers?: Readonly<Record<string, string>>;
}

/** One part of the mirror. Answers undefined for what it does not have. */
export type Site = (request: {
  readonly host: string;
  readonly path: string;
  readonly authorization?: string;
}) => Promise<Resource | undefined>;
