import { arnOf } from '../account.ts';
import { ifPresent, type Backend } from '../backend.ts';
import type { Guard } from '../iam/guard.ts';
import { requestTags, resourceTags, type Need, type Tags } from '../iam/needs.ts';
import type { ServiceHandler } from '../types.ts';
import { jsonOf } from '../wire.ts';

const SERVICE = 'logs';

interface Input {
  readonly logGroupName?: string;
  readonly logStreamName?: string;
  readonly resourceArn?: string;
  readonly tags?: Readonly<Record<string, string>>;
}

const listed = (tags: Input['tags']): Tags => Object.entries(tags ?? {}).map(([key, value]) => ({ key, value }));

export function cloudWatchLogsService({ backend, guard }: { backend: Backend; guard: Guard }): ServiceHandler {
  async function needsOf(name: string, { logGroupName = '', logStreamName, tags, ...input }: Input): Promise<Need[]> {
    const action = `${SERVICE}:${name}`;
    if (name === 'DescribeLogGroups') return [{ action, resource: '*' }];
    const resourceArn = input.resourceArn ?? arnOf(SERVICE, `log-group:${logGroupName}`);
    const group = await ifPresent(backend.json<Input>(SERVICE, 'ListTagsForResource', { resourceArn }));
    const resource = logStreamName === undefined ? resourceArn : `${resourceArn}:log-stream:${logStreamName}`;
    const context = { ...resourceTags(listed(group?.tags)), ...requestTags(listed(tags)) };
    const actions = name === 'CreateLogGroup' && tags ? [action, `${SERVICE}:TagResource`] : [action];
    return actions.map((one) => ({ action: one, resource, context }));
  }

  return async (request) => {
    await guard.check(request, () => needsOf(request.action, jsonOf(request) as Input));
    return backend.forward(SERVICE, request);
  };
}
