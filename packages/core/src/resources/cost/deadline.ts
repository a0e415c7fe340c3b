import { withSignal } from '../../aws/calls.ts';
import type { Aws } from '../../aws/services.ts';

export type CostAws = Aws<'ec2' | 'elb' | 'pricing' | 'quotas' | 'globalQuotas'>;

/** A request has 30 s, and can do without prices and quotas. */
const DEADLINE_MS = 8_000;

/** The same services, whose calls share one deadline that counts from now. */
export function withDeadline({ ec2, elb, pricing, quotas, globalQuotas }: CostAws): CostAws {
  const signal = AbortSignal.timeout(DEADLINE_MS);
  return {
    ec2: withSignal(ec2, signal),
    elb: withSignal(elb, signal),
    pricing: withSignal(pricing, signal),
    quotas: withSignal(quotas, signal),
    globalQuotas: withSignal(globalQuotas, signal),
  };
}
