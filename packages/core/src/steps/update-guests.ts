import { updateCluster } from '../state/update-cluster.ts';
import { runOnGuests, type GuestContext } from './operation/on-guests.ts';

/** The replacement of the CA has ended once the guests have dropped the old one too. */
export async function updateGuests(context: GuestContext): Promise<void> {
  await runOnGuests(context, 'renew', 'Dropping the old CA from');
  await updateCluster(context.store, context.owner.cluster, { replacingCa: undefined });
}
