import type { Jump } from '../model/phases.ts';
import { softwareIn } from '../software/registry.ts';
import { linkTo, type NodeContext } from './nodes/context.ts';
import { inTurn } from './nodes/in-turn.ts';
import { settleTokens } from './nodes/settle-keys.ts';

/** Revokes what the guests' servers held until they restarted. Only a new CA has work left after this. */
export async function revokeOldTokens(context: NodeContext): Promise<Jump | undefined> {
  const { operation, cluster, spec } = context;
  await settleTokens(await linkTo(context));
  const { forHost, ca } = operation.options ?? {};
  const hasNewCa = forHost ? ca : cluster.data.replacingCa;
  if (hasNewCa) await inTurn(context, softwareIn(spec), ({ rotation }, session) => rotation?.trustChanged?.(session));
  return hasNewCa && !forHost ? undefined : 'Record success';
}
