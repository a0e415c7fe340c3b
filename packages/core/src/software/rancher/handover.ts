import { millisecondsIn } from '../../model/fields/upkeep.ts';
import type { Handover } from '../kit/access.ts';
import { TOKEN_TTL } from './sign-in.ts';

export const handover: Handover = {
  notes: () => [
    `Rancher's token and the kubeconfigs expire within ${TOKEN_TTL / millisecondsIn('1d')} days. Sign in and make your own.`,
    'The certificates of k3s and RKE2 last a year. Each renews them only if it restarts within their last 120 days.',
    'The load balancers and volumes that Kubernetes has made stay its own, and have no imports.',
  ],
};
