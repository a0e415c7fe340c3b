import { updateCluster } from '../state/update-cluster.ts';
import { runOnGuests, type GuestContext } from './operation/on-guests.ts';

/** Restarts the guests' agents, which then hold this cluster's new token and trust both of its CAs. */
export async function rotateGuests(context: GuestContext): Promise<void> {
  const { operation, cluster, store } = context;
  if (operation.options?.forHost) return;
  await runOnGuests(context, 'rotate', 'Restarting the agents of');
  if (cluster.data.guestsDue) await updateCluster(store, cluster.data.name, { guestsDue: undefined });
}
