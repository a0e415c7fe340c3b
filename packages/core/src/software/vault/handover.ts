import type { Handover } from '../kit/access.ts';
import { KEY_RESOURCE, RECOVERY_KEYS } from './names.ts';

export const handover: Handover = {
  files: ({ [RECOVERY_KEYS]: keys }): Record<string, string> =>
    keys ? { 'vault-recovery-keys': `${keys.replaceAll(',', '\n')}\n` } : {},
  notes({ pins }) {
    const key = pins.resources?.[KEY_RESOURCE]?.id;
    return key
      ? [`Vault unseals with the KMS key ${key}. Without it the data is lost, even with the recovery keys.`]
      : [];
  },
};
