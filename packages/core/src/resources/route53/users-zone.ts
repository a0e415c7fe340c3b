import { tolerate } from '../../aws/errors.ts';
import type { Aws } from '../../aws/services.ts';
import { TAG, tagValue } from '../../tags.ts';

/** Says why the cluster cannot have this name in a zone of the user's. Only an alias can have the zone's own name. */
export async function zoneProblem(
  { route53 }: Aws<'route53'>,
  cluster: string,
  { zoneId, name, isAlias }: { readonly zoneId: string; readonly name: string; readonly isAlias: boolean },
): Promise<{ message: string; hint: string } | undefined> {
  const tags = await tolerate(
    route53.ListTagsForResource({ ResourceType: 'hostedzone', ResourceId: zoneId }),
    'not-found',
  );
  if (tagValue(tags?.ResourceTagSet?.Tags, TAG.allow) !== cluster) {
    return {
      message: `The hosted zone ${zoneId} does not exist, or is not tagged for this cluster's use.`,
      hint: `Have its owner tag it ${TAG.allow}=${cluster}.`,
    };
  }
  const domain = (await route53.GetHostedZone({ Id: zoneId })).HostedZone?.Name;
  if (`${isAlias ? '.' : ''}${name}.`.endsWith(`.${domain}`)) return undefined;
  return {
    message: `${name} is not a name under ${domain} (${zoneId}).`,
    hint: "Give the id of a parent domain's zone.",
  };
}
