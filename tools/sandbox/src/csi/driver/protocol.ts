import { status } from '@grpc/grpc-js';

export const ZONE_KEY = 'topology.kubernetes.io/zone';
export const OLD_ZONE_KEY = 'topology.ebs.csi.aws.com/zone';

/** Requests and replies have the fields that csi.proto gives them. */
export type Service = Readonly<Record<string, (request: never) => object | Promise<object>>>;

export interface Capability {
  readonly mount: { readonly filesystem: string; readonly flags: readonly string[] } | null;
  readonly access: { readonly mode: number } | null;
}

export class Refusal extends Error {
  readonly code: status;

  constructor(code: keyof typeof status, message: string) {
    super(message);
    this.code = status[code];
  }
}

export const features = (numbers: Record<string, number>): object => ({
  features: Object.values(numbers).map((number) => ({ kind: { number } })),
});

/** Gives up before Nomad does, so that the reason reaches the user. */
export async function until<T>(what: string, look: () => Promise<T | false | undefined>): Promise<T> {
  const deadline = Date.now() + 90_000;
  while (Date.now() < deadline) {
    const found = await look();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  throw new Refusal('INTERNAL', `Gave up waiting for ${what}`);
}
