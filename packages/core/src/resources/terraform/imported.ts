import type { Tag } from '../../aws/ec2.ts';
import { required } from '../../errors.ts';
import type { Arguments, Imported } from '../../model/release.ts';

export const imported = (
  type: string,
  label: string,
  id: string | undefined,
  given: Arguments,
  more: Pick<Imported, 'blocks' | 'ignored'> = {},
): Imported => ({ type, label, id: required(id, `The id of ${label}`), arguments: given, ...more });

/** The nodes' rights and other clusters' joining rest on tags, so Terraform must keep them. Only AWS sets its own. */
export const tagsOf = (tags: readonly Tag[] = []): Record<string, string> =>
  Object.fromEntries(tags.flatMap(({ Key = '', Value = '' }) => (Key.startsWith('aws:') ? [] : [[Key, Value]])));

/** For resources whose listing has no tags. */
export const TAGS = ['tags', 'tags_all'];
