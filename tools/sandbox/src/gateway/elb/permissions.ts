import { arnOf } from '../account.ts';
import type { Backend } from '../backend.ts';
import type { Ec2 } from '../ec2/model.ts';
import { requestTags, resourceTags, tagsFrom, type Need } from '../iam/needs.ts';
import type { Params } from '../params.ts';
import { memberTags } from '../services/iam.ts';
import { SERVICE } from './model.ts';

function newArn(action: string, params: Params): string | undefined {
  const kind = params.text('Type') === 'network' ? 'net' : 'app';
  if (action === 'CreateLoadBalancer') return arnOf(SERVICE, `loadbalancer/${kind}/${params.required('Name')}/*`);
  return action === 'CreateTargetGroup' ? arnOf(SERVICE, `targetgroup/${params.required('Name')}/*`) : undefined;
}

export async function needsOf(
  { lag }: Ec2,
  backend: Backend,
  action: string,
  params: Params,
): Promise<Need[] | undefined> {
  if (action.startsWith('Describe')) return [{ action: `${SERVICE}:${action}`, resource: '*' }];
  const tags = memberTags(params);
  const created = newArn(action, params);
  const [named] = ['ListenerArn', 'LoadBalancerArn', 'TargetGroupArn'].flatMap((name) => params.text(name) ?? []);
  const needs: Need[] = created
    ? [{ action: `${SERVICE}:${action}`, resource: created, context: requestTags(tags) }]
    : [];
  for (const resource of named ? [named] : params.list('ResourceArns.member')) {
    type Output = { TagDescriptions?: { Tags?: { Key: string; Value?: string }[] }[] };
    const { TagDescriptions } = await backend.query<Output>(SERVICE, 'DescribeTags', {
      'ResourceArns.member.1': resource.replace('/net/', '/app/'),
    });
    const missing = lag?.lags('tags', resource);
    const held = missing ? {} : resourceTags(tagsFrom(TagDescriptions?.[0]?.Tags), `${SERVICE}:ResourceTag`);
    needs.push({ action: `${SERVICE}:${action}`, resource, context: { ...held, ...requestTags(tags) }, missing });
  }
  if (action.startsWith('Create') && tags.length > 0) {
    const resource = created ?? `${named?.replace(':loadbalancer/', ':listener/')}/*`;
    needs.push({
      action: `${SERVICE}:AddTags`,
      resource,
      context: { ...requestTags(tags), [`${SERVICE}:CreateAction`]: action },
    });
  }
  return needs.length > 0 ? needs : undefined;
}
