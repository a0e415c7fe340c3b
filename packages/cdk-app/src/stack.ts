import { CfnOutput, Stack, type StackProps } from 'aws-cdk-lib';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { acknowledge } from './acknowledge.ts';
import { Drover, type DroverProps } from './drover.ts';

export const DEFAULT_STACK_NAME = 'Drover';

/** The control plane by itself, with a managed policy for each kind of caller. */
export class DroverStack extends Stack {
  constructor(scope: Construct, id: string, props: StackProps & { readonly drover?: DroverProps } = {}) {
    super(scope, id, { description: 'Drover: turns cluster files into running clusters', ...props });
    const drover = new Drover(this, 'Drover', props.drover);
    new CfnOutput(this, 'ApiUrl', { value: drover.apiUrl, description: 'The value for DROVER_ENDPOINT' });
    new CfnOutput(this, 'AlarmTopicArn', { value: drover.alarmTopic.topicArn, description: 'Subscribe for alarms' });

    drover.grantRead(this.#callerPolicy('Read', 'Reads Drover clusters and their operations'));
    drover.grantOperate(this.#callerPolicy('Operate', 'Reads, plans, applies and deletes Drover clusters'));
    drover.grantCredentials(this.#callerPolicy('Credentials', "Fetches Drover clusters' credentials"));
  }

  #callerPolicy(kind: string, description: string): ManagedPolicy {
    const policy = new ManagedPolicy(this, `${kind}Policy`, { description });
    acknowledge(policy, 'IAM5', "The wildcards stand for a cluster's name and an operation's id in a route.");
    new CfnOutput(this, `${kind}PolicyArn`, { value: policy.managedPolicyArn, description });
    return policy;
  }
}
