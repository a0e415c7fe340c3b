import { withNextAuthority } from '../state/secrets/next-root.ts';
import { changeTrust } from './nodes/change-trust.ts';
import type { NodeContext } from './nodes/context.ts';

/** Every node trusts both CAs by now, so each can take a certificate of the new one. */
export async function reissueCertificates(context: NodeContext): Promise<void> {
  await changeTrust(context, withNextAuthority);
}
