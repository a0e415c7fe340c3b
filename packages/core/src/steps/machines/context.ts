import type { MachineCalls } from '../../aws/machines.ts';
import { groupIn } from '../../plan/wanted.ts';
import { TAG, ownerTags } from '../../tags.ts';
import type { StepContext } from '../../workflow/worker.ts';

export type MachineContext = StepContext & { readonly ec2: MachineCalls };

export const groupTags = ({ spec, owner }: StepContext, group: string): Record<string, string> => ({
  ...spec.tags,
  ...groupIn(spec, group).tags,
  ...ownerTags(owner),
  [TAG.group]: group,
});
