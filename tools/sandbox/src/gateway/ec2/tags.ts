import { AwsError } from '../aws-error.ts';
import type { Tags } from '../iam/needs.ts';
import type { Params } from '../params.ts';

const MAX_TAGS = 50;
const MAX_KEY_LENGTH = 128;
const MAX_VALUE_LENGTH = 256;

export function mergeTags(old: Tags, added: Tags): Tags {
  const tags = [...old.filter((tag) => !added.some(({ key }) => key === tag.key)), ...added];
  if (tags.length > MAX_TAGS) throw new AwsError('TagLimitExceeded', `A resource can have at most ${MAX_TAGS} tags.`);
  return tags;
}

export function tagsIn(params: Params): Tags {
  const tags = params.items('Tag').map((tag) => ({ key: tag.required('Key'), value: tag.text('Value') ?? '' }));
  for (const [index, { key, value }] of tags.entries()) {
    const invalid = (why: string) => new AwsError('InvalidParameterValue', `The tag '${key}' ${why}.`);
    if (/^aws:/i.test(key)) throw invalid('has a prefix that is reserved for internal use');
    if (key.length > MAX_KEY_LENGTH || value.length > MAX_VALUE_LENGTH) throw invalid('is too long');
    if (tags.findIndex((tag) => tag.key === key) < index) throw invalid('is given twice');
  }
  return mergeTags([], tags);
}

/** The tags that a call gives to the resources of one type that it creates. */
export function tagsAtCreation(params: Params, type: string): Tags {
  return params
    .items('TagSpecification')
    .filter((specification) => specification.text('ResourceType') === type)
    .flatMap(tagsIn);
}

export function checkTagSpecifications(params: Params, types: readonly string[]): void {
  for (const specification of params.items('TagSpecification')) {
    const type = specification.required('ResourceType');
    if (!types.includes(type)) {
      throw new AwsError(
        'InvalidParameterValue',
        `'${type}' is not a valid taggable resource type for this operation.`,
      );
    }
    if (tagsIn(specification).length === 0) {
      throw new AwsError('InvalidParameterValue', 'Tag specification must have at least one tag');
    }
  }
}
