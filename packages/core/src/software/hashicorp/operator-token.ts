import * as z from 'zod';
import type { ClusterSpec } from '../../model/spec.ts';
import { parseJson } from '../kit/http.ts';
import type { ClusterSecrets, IssuedSecrets } from '../kit/secrets.ts';
import type { Agent } from './agent.ts';
import { managementToken } from './joining/trust.ts';

const heldSchema = z.object({
  generation: z.number(),
  /** A secondary has no token, as its operators use the primary's. */
  token: z.object({ AccessorID: z.string(), SecretID: z.string() }).optional(),
  /** This is true once no token of an earlier generation is left, or can come back. */
  settled: z.boolean(),
});

/** What the servers' state holds. A restore takes it back together with that state. */
export type HeldToken = z.output<typeof heldSchema>;

const keyOf = (agent: Agent): string => `${agent.program}/operators`;

export const heldIn = (agent: Agent, issued: IssuedSecrets): HeldToken | undefined =>
  parseJson(issued[keyOf(agent)] ?? '', heldSchema);

export const asIssued = (agent: Agent, held: HeldToken): IssuedSecrets => ({ [keyOf(agent)]: JSON.stringify(held) });

/** Gives the token that operators get. In a cluster of release 0.1.0 it is Drover's own, until the first rotation. */
export const operatorToken = (
  agent: Agent,
  spec: ClusterSpec,
  secrets: ClusterSecrets,
  issued: IssuedSecrets,
): string | undefined =>
  secrets.generation === undefined ? managementToken(agent, spec, secrets) : heldIn(agent, issued)?.token?.SecretID;
