import { runOnGuests, type GuestContext } from './operation/on-guests.ts';

export const reissueGuests = (context: GuestContext): Promise<void> =>
  runOnGuests(context, 'renew', 'Reissuing the certificates of');
