import type { Backend } from '../backend.ts';
import type { Tags } from '../iam/needs.ts';
import type { Params } from '../params.ts';
import type { Actions, Ec2 } from './model.ts';
import { findResource, ownResource } from './permissions.ts';
import { mergeTags, tagsIn } from './tags.ts';

export function taggingActions(ec2: Ec2, backend: Backend): Actions {
  async function retag(action: string, params: Params, change: (tags: Tags) => Tags): Promise<object> {
    const ids = params.list('ResourceId');
    // Nothing changes unless every resource exists and can take the tags.
    for (const id of ids) change((await findResource(ec2, id)).tags);
    const fields = params
      .items('Tag')
      .flatMap((tag, index) =>
        tag.names().map((name): [string, string] => [`Tag.${index + 1}.${name}`, tag.text(name) ?? '']),
      );
    for (const id of ids) {
      const own = ownResource(ec2, id);
      if (own) own.tags = change(own.tags);
      else {
        await backend.query('ec2', action, { 'ResourceId.1': id, ...Object.fromEntries(fields) });
        ec2.topology.changed();
      }
    }
    return { return: true };
  }

  return {
    CreateTags: ({ params }) => retag('CreateTags', params, (tags) => mergeTags(tags, tagsIn(params))),
    DeleteTags({ params }) {
      const named = params.items('Tag');
      const goes = ({ key, value }: Tags[number]) =>
        named.length === 0 || named.some((tag) => tag.text('Key') === key && (tag.text('Value') ?? value) === value);
      return retag('DeleteTags', params, (tags) => tags.filter((tag) => !goes(tag)));
    },
  };
}
