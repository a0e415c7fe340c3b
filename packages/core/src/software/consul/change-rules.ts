import { NO_NODE, RESTART, unordered, UPGRADE, type EditedNode, type Effect } from '../../model/change-rules.ts';
import { REMOTE, TOKEN_FILE } from '../hashicorp/change-rules.ts';
import type { FieldRules } from '../kit/changes.ts';
import { consulSettings } from './settings.ts';

/** A node's resolver and Docker take this only at first. A node on which release 0.1 has changed it in place stays. */
function ofDns({ files: { launched, ready, wanted } }: EditedNode): Effect {
  const [atLaunch, now, next] = [launched, ready, wanted].map((spec) => spec && consulSettings(spec).dns);
  if (now === next) return 'cluster';
  return atLaunch === next ? 'restart' : 'replace';
}

const remote = { ...RESTART, fields: { ...REMOTE, gossipKey: RESTART, datacenter: RESTART } };

export const consulRules: FieldRules<'consul', 'consulToken'> = {
  section: {
    ...RESTART,
    fields: {
      version: UPGRADE,
      datacenter: RESTART,
      dns: { effect: ofDns },
      intentions: { ...NO_NODE, canonical: (intentions) => unordered(intentions ?? []) },
      config: RESTART,
      join: remote,
      federation: remote,
    },
  },
  groupFields: { consulToken: TOKEN_FILE },
};
