import type { Request } from '../kit/http.ts';
import type { Agent } from './agent.ts';
import type { ServerApi } from './api.ts';

/** A token that can make other tokens. */
export interface AdminToken {
  readonly accessor: string;
  /** A token that is not global exists in one datacenter or region only. */
  readonly isGlobal: boolean;
  /** The servers of a secondary may replicate with this token, and would stop if it were revoked. */
  readonly mayReplicate?: boolean;
}

/** How Consul and Nomad differ in making and listing management tokens. */
export interface AdminTokens {
  readonly agent: Agent;
  /** The file, under the data directory, with which root on the leader allows another bootstrap. */
  readonly resetFile: string;
  create(name: string): Request;
  /** Makes a token with a chosen secret, which Nomad does only in a bootstrap. */
  createWith?(secret: string): Request;
  list(api: ServerApi): Promise<AdminToken[]>;
}
