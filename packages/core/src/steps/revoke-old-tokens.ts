import type { Jump } from '../model/phases.ts';
import { linkTo, type NodeContext } from './nodes/context.ts';
import { settleTokens } from './nodes/settle-keys.ts';

/** Revokes what the guests' servers held until they restarted. Only a new CA has work left after this. */
export async function revokeOldTokens(context: NodeContext): Promise<Jump | undefined> {
  const { operation, cluster } = context;
  await settleTokens(await linkTo(context));
  return cluster.data.replacingCa && !operation.options?.forHost ? undefined : 'Record success';
}
