import type { Action, ActionFailure } from '../../model/actions.ts';
import { hintIn } from '../../model/log-hints.ts';
import { linesThatMatter } from '../../model/log-lines.ts';

const BY_ACTION: Partial<Record<Action['do'], string>> = {
  'await-stage': 'Fix the cloudInit of this group if it is at fault. Applying again launches a new instance.',
  mount: "The volume is as it was. Check its content and the file's filesystem and owner, then apply again.",
  'find-disk': 'Check that the volume is attached to this instance, then apply again.',
  packages: 'Check that the node reaches its package repositories, or use an image that has the package.',
  release:
    "Check that the node reaches that site, and that nothing alters downloads. The stack's mirrors can replace it.",
  unit: 'The log shows why the unit did not start. Fix that, then apply again.',
};

const BY_CODE: Readonly<Record<string, string>> = {
  VOLUME_NOT_BLANK: 'Nothing was formatted. Look at what the volume holds; set filesystem: none to leave it alone.',
  VOLUME_IN_USE: "Stop what uses it, or list its unit under the volume's requiredBy. Then apply again.",
  MOUNT_POINT_TAKEN: 'Unmount what is there, or give the volume another mount. Then apply again.',
};

/** An agent that is down, or a command of the file's, can fail for any reason. Drover's other actions know their own. */
const hasAnyCause = (action: Action | undefined): boolean =>
  ['await-stage', 'exec', 'unit', 'packages', 'release', undefined].includes(action?.do);

/** What to do about an action that failed on a node. */
export function hintFor({ code, log }: ActionFailure, action: Action | undefined): string {
  const seen = hasAnyCause(action) ? hintIn(linesThatMatter(log)) : undefined;
  const next = action?.do === 'await-stage' ? 'Applying again launches a new instance.' : 'Then apply again.';
  const usual = (action && BY_ACTION[action.do]) ?? 'Fix what the log shows, then apply again.';
  return BY_CODE[code] ?? (seen ? `${seen} ${next}` : usual);
}
