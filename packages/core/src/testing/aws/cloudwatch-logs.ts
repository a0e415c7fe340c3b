import { fail, type Backend } from './backend.ts';

export function cloudWatchLogs({ page }: Backend) {
  /** By name. Each has its `tags`, and may have `retentionInDays`. */
  const groups = new Map();
  const named = (name: string) => groups.get(name) ?? fail('ResourceNotFoundException');
  const at = ({ resourceArn }) => named(resourceArn.split(':log-group:')[1]);
  const calls = {
    CreateLogGroup: (input) =>
      void (groups.has(input.logGroupName)
        ? fail('ResourceAlreadyExistsException')
        : groups.set(input.logGroupName, { tags: {}, ...input })),
    DeleteLogGroup: ({ logGroupName }) => void (named(logGroupName), groups.delete(logGroupName)),
    DescribeLogGroups(input) {
      const names = [...groups.keys()].filter((name) => name.startsWith(input.logGroupNamePrefix)).sort();
      return page(input, 'logGroups', names.map(named), 'nextToken');
    },
    ListTagsForResource: (input) => ({ tags: at(input).tags }),
    PutRetentionPolicy: (input) => void Object.assign(named(input.logGroupName), input),
    TagResource: (input) => void Object.assign(at(input).tags, input.tags),
  };
  return { calls, groups };
}
