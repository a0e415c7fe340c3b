import { someOf } from '../text.ts';
import { renew, spreadTrust } from './nodes/certificates.ts';
import type { NodeContext } from './nodes/context.ts';
import { bootstrapAll } from './nodes/in-turn.ts';

/** Nodes that SSM does not reach stay due. A guest's renewal for its host brings it in line with that host instead. */
export async function renewCertificates(context: NodeContext): Promise<void> {
  const { kind, options } = context.operation;
  if (kind === 'renew' && options?.forHost) return options.ca ? spreadTrust(context) : bootstrapAll(context);
  const missed = await renew(context, kind === 'rotate' ? 'all' : 'due');
  if (missed.length > 0)
    await context.progress.report(`SSM does not reach ${someOf(missed)}, whose certificates stay as they are`);
}
