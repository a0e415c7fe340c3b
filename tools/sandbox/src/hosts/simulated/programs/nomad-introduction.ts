import type { HostView, HttpRequest } from '../program.ts';
import type { Route } from './agent.ts';

const DEFAULT_TTL = 5 * 60 * 1e9;

/** A token here is its claims in the clear. */
export const introductionRoute = ({ body }: HttpRequest): Route => [
  'PUT|POST /v1/acl/identity/client-introduction-token',
  () => {
    const { NodePool = 'default', TTL = DEFAULT_TTL } = JSON.parse(body) as { NodePool?: string; TTL?: number };
    return { JWT: `${NodePool}.${Date.now() + TTL / 1e6}` };
  },
];

/** What a client shows to servers that do not know it. The identity that it gets on registering never expires here. */
export class Introduction {
  readonly #host: HostView;
  readonly #identityPath: string;
  readonly #token: string | undefined;
  #hasIdentity: boolean;

  /** Like Nomad, it reads the token only as the agent starts. */
  constructor(host: HostView, dataDirectory: string) {
    this.#host = host;
    this.#identityPath = `${dataDirectory}/client/state.db`;
    this.#token = host.readFile(`${dataDirectory}/client/intro_token.jwt`);
    this.#hasIdentity = host.readFile(this.#identityPath) !== undefined;
  }

  get hasIdentity(): boolean {
    return this.#hasIdentity;
  }

  /** `unasked` is true if the servers know the client or are not strict. */
  registers(pool: string, unasked: boolean): boolean {
    if (this.#hasIdentity) return true;
    const [named, expiry] = this.#token?.split('.') ?? [];
    if (!unasked && (named !== pool || Number(expiry) < Date.now())) return false;
    this.#host.writeFile(this.#identityPath, 'registered');
    return (this.#hasIdentity = true);
  }
}
