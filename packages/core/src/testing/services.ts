import * as aws from '../aws/index.ts';
import { urlOf } from './aws/s3.ts';

/** Every service, over stand-ins for the SDK's clients that hand each command's name and input to `call`. */
export function servicesOver(call: (service: string, action: string, input: object) => Promise<unknown>): aws.Aws {
  const clientOf = (service: string) => ({
    send: (command) => call(service, command.constructor.name.replace(/Command$/, ''), command.input),
  });
  return {
    acm: aws.acmCalls(clientOf('acm')),
    classicElb: aws.classicElbCalls(clientOf('classicElb')),
    dynamodb: aws.dynamoDbCalls(clientOf('dynamodb')),
    ec2: aws.ec2Calls(clientOf('ec2')),
    ec2Once: aws.ec2Calls(clientOf('ec2')),
    elb: aws.elbCalls(clientOf('elb')),
    eventBridge: aws.eventBridgeCalls(clientOf('eventBridge')),
    globalQuotas: aws.serviceQuotasCalls(clientOf('quotas')),
    iam: aws.iamCalls(clientOf('iam')),
    kms: aws.kmsCalls(clientOf('kms')),
    logs: aws.cloudWatchLogsCalls(clientOf('logs')),
    pricing: aws.pricingCalls(clientOf('pricing')),
    quotas: aws.serviceQuotasCalls(clientOf('quotas')),
    route53: aws.route53Calls(clientOf('route53')),
    s3: aws.s3Calls(clientOf('s3')),
    secretsManager: aws.secretsManagerCalls(clientOf('secretsManager')),
    sfn: aws.stepFunctionsCalls(clientOf('sfn')),
    ssm: aws.ssmCalls(clientOf('ssm')),
    ec2In: () => aws.ec2Calls(clientOf('ec2')),
    kmsIn: () => aws.kmsCalls(clientOf('kms')),
    s3In: () => aws.s3Calls(clientOf('s3')),
    presigningS3: aws.presigningS3Calls(clientOf('s3'), async ({ input }) => urlOf(input.Key)),
  };
}
