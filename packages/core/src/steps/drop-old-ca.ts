import { withoutFormerAuthority } from '../state/secrets/next-root.ts';
import { changeTrust } from './nodes/change-trust.ts';
import type { NodeContext } from './nodes/context.ts';

/** No node of this cluster or of its guests has a certificate of the old CA by now. */
export async function dropOldCa(context: NodeContext): Promise<void> {
  await changeTrust(context, withoutFormerAuthority);
  await context.progress.report('The old CA is no longer trusted');
}
