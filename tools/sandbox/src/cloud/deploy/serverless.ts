import { arnOf } from '../../gateway/account.ts';
import type { Events, Rule } from '../events.ts';
import type { HttpApi } from '../http-api.ts';
import type { Lambdas } from '../lambda/lambdas.ts';
import type { Workflows } from '../workflows/workflows.ts';
import type { ResourceType, ResourceTypes } from './deployer.ts';

interface LambdaFunction {
  FunctionName?: string;
  Code: { S3Key: string };
  Handler: string;
  Role: string;
  Runtime: string;
  MemorySize?: number;
  Timeout?: number;
  Environment?: { Variables: Record<string, string> };
}

interface StateMachine {
  StateMachineName?: string;
  DefinitionString: string;
  RoleArn: string;
}

interface Deps {
  readonly lambdas: Lambdas;
  readonly workflows: Workflows;
  readonly api: HttpApi;
  readonly events: Events;
  /** The folder of the asset that CDK would upload under this key. */
  readonly assetFolder: (key: string) => string;
}

function expect(what: string, found: string | undefined, supported: string): void {
  if (found !== supported) throw new Error(`The sandbox supports only the ${what} ${supported}, not ${found}.`);
}

/** The resources that run in the sandbox's own process. */
export function serverlessTypes({ lambdas, workflows, api, events, assetFolder }: Deps): ResourceTypes {
  const lambda: ResourceType<LambdaFunction> = (properties, generated) => {
    const name = properties.FunctionName ?? generated;
    const arn = arnOf('lambda', `function:${name}`);
    function update({
      Code,
      Handler,
      Role,
      Runtime,
      MemorySize = 128,
      Timeout = 3,
      Environment,
    }: LambdaFunction): void {
      expect('runtime', Runtime, 'nodejs24.x');
      lambdas.define({
        name,
        arn,
        folder: assetFolder(Code.S3Key),
        handler: Handler,
        roleArn: Role,
        memoryMb: MemorySize,
        timeoutSeconds: Timeout,
        variables: Environment?.Variables ?? {},
      });
    }
    update(properties);
    return { ref: name, attributes: { Arn: arn }, update, remove: () => lambdas.remove(arn) };
  };

  const stateMachine: ResourceType<StateMachine> = (properties, generated) => {
    const name = properties.StateMachineName ?? generated;
    const arn = arnOf('states', `stateMachine:${name}`);
    const update = ({ DefinitionString, RoleArn }: StateMachine) =>
      workflows.define({ name, arn, roleArn: RoleArn, definition: DefinitionString });
    update(properties);
    return { ref: arn, attributes: { Arn: arn, Name: name }, update, remove: () => workflows.remove(arn) };
  };

  const integrations = new Map<string, string>();
  const integration: ResourceType<{ IntegrationUri: string; PayloadFormatVersion?: string }> = (properties, name) => {
    function update({ IntegrationUri, PayloadFormatVersion }: typeof properties): void {
      expect('payload format', PayloadFormatVersion, '2.0');
      integrations.set(`integrations/${name}`, IntegrationUri);
    }
    update(properties);
    return { ref: name, update, remove: () => integrations.delete(`integrations/${name}`) };
  };

  const route: ResourceType<{ RouteKey: string; Target: string; AuthorizationType?: string }> = (properties, name) => {
    let removeRoute: (() => void) | undefined;
    function update({ RouteKey, Target, AuthorizationType }: typeof properties): void {
      expect('authorization type', AuthorizationType, 'AWS_IAM');
      removeRoute?.();
      removeRoute = api.addRoute(RouteKey, () => integrations.get(Target) ?? '');
    }
    update(properties);
    return { ref: name, update, remove: () => removeRoute?.() };
  };

  const permission: ResourceType<{ FunctionName: string; Principal: string; SourceArn?: string }> = (granted, name) => {
    if (granted.Principal === 'events.amazonaws.com') {
      return { ref: name, remove: events.permit(granted.FunctionName, granted.SourceArn ?? '') };
    }
    expect('principal', granted.Principal, 'apigateway.amazonaws.com');
    return { ref: name, remove: api.permit(granted.FunctionName, granted.SourceArn ?? '*') };
  };

  const rule: ResourceType<Rule & { Name?: string }> = (properties, generated) => {
    const name = properties.Name ?? generated;
    const arn = arnOf('events', `rule/${name}`);
    const update = (changed: Rule) => events.define(arn, changed);
    update(properties);
    return { ref: name, attributes: { Arn: arn }, update, remove: () => events.remove(arn) };
  };

  const stage: ResourceType<{ StageName: string }> = ({ StageName }) => {
    expect('stage', StageName, '$default');
    return { ref: StageName };
  };

  // Logs go to files, so a log group is only a name for policies to refer to.
  const logGroup: ResourceType<{ LogGroupName?: string }> = ({ LogGroupName }, generated) => {
    const name = LogGroupName ?? generated;
    return { ref: name, attributes: { Arn: arnOf('logs', `log-group:${name}:*`) } };
  };

  return {
    'AWS::Lambda::Function': lambda,
    'AWS::Lambda::Permission': permission,
    'AWS::StepFunctions::StateMachine': stateMachine,
    'AWS::ApiGatewayV2::Api': () => ({ ref: api.id, attributes: { ApiId: api.id, ApiEndpoint: api.url } }),
    'AWS::ApiGatewayV2::Integration': integration,
    'AWS::ApiGatewayV2::Route': route,
    'AWS::ApiGatewayV2::Stage': stage,
    'AWS::Events::Rule': rule,
    'AWS::Logs::LogGroup': logGroup,
  };
}
