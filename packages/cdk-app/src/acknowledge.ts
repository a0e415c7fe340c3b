import * as cdk from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';

/** Says why a rule of cdk-nag's AwsSolutions pack does not apply to a construct. */
export function acknowledge(construct: IConstruct, rule: string, reason: string): void {
  // The construct also runs under releases of CDK from before Validations.
  const { Validations } = cdk as Partial<typeof cdk>;
  Validations?.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
