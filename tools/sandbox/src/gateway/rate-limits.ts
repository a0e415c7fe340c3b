import { AwsError } from './aws-error.ts';

type Bucket = readonly [burst: number, perSecond: number];

/** The first match counts. Each action has a bucket of its own, unless a shared one is named. */
const REQUESTS: readonly (readonly [RegExp, Bucket, shared?: string])[] = [
  [/^ec2:(Run|Start)Instances$/, [5, 2]],
  [/^ec2:(TerminateInstances|(Create|Delete)Volume)$/, [100, 5]],
  [/^ec2:(Create|Delete)Tags$/, [100, 10]],
  [/^ec2:(Describe|Get)/, [100, 20]],
  [/^ec2:/, [50, 5]],
  [/^ssm:GetParameter(s|sByPath)?$/, [40, 40], 'ssm:GetParameter'],
  [/^ssm:(PutParameter|DeleteParameters?)$/, [3, 3]],
  // AWS publishes no figure for SendCommand: this one is an assumption.
  [/^ssm:SendCommand$/, [5, 5]],
];
const UNFILTERED: Bucket = [50, 10];
const INSTANCES: Readonly<Record<string, Bucket>> = {
  'ec2:RunInstances': [1000, 2],
  'ec2:StartInstances': [1000, 2],
  'ec2:TerminateInstances': [1000, 20],
};

/** Returns a function that takes a call's tokens, or throws the service's throttling error. */
export function rateLimiter(now: () => number): (service: string, action: string, form?: URLSearchParams) => void {
  const levels = new Map<string, { tokens: number; at: number }>();

  function take(name: string, [burst, perSecond]: Bucket, amount: number): void {
    const level = levels.get(name) ?? { tokens: burst, at: now() };
    const tokens = Math.min(burst, level.tokens + ((now() - level.at) / 1000) * perSecond);
    if (tokens < amount) {
      throw name.startsWith('ec2:')
        ? new AwsError('RequestLimitExceeded', 'Request limit exceeded.', 503)
        : new AwsError('ThrottlingException', 'Rate exceeded');
    }
    levels.set(name, { tokens: tokens - amount, at: now() });
  }

  return (service, action, form) => {
    const name = `${service}:${action}`;
    const keys = [...(form?.keys() ?? [])];
    const rule = REQUESTS.find(([pattern]) => pattern.test(name));
    const narrowed = keys.some((key) => /^(Filter\.|MaxResults|NextToken)/.test(key));
    if (name.startsWith('ec2:Describe') && !narrowed) take(`${name}/unfiltered`, UNFILTERED, 1);
    else if (rule) take(rule[2] ?? name, rule[1], 1);
    const instances = INSTANCES[name];
    const count = Number(form?.get('MaxCount')) || keys.filter((key) => key.startsWith('InstanceId.')).length;
    if (instances) take(`${name}/instances`, instances, count);
  };
}
