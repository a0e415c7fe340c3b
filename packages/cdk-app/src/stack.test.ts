import { settingsSchema } from '@drover/core';
import { ROUTES } from '@drover/core/contract';
import { FAILURE_PHASE, WORKFLOWS } from '@drover/core/model';
import validateDefinition from 'asl-validator';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, test } from 'vitest';
import { synthesizeStack } from './testing/template.ts';

/** Room for longer names of regions, and for the stack's name in the names that CloudFormation makes. */
const LONGER_ON_AWS = 600;

const stack = synthesizeStack();
const settingsOf = ({ ofType }) =>
  settingsSchema.parse(JSON.parse(ofType('Lambda::Function')[0].Properties.Environment.Variables.DROVER_SETTINGS));

describe('the stack', () => {
  test("passes cdk-nag's AwsSolutions pack", () => {
    expect(new AwsSolutionsChecks().validateScope(stack.app).violations).toEqual([]);
  });

  test('serves each route of the contract, under IAM auth, from its own Lambda', () => {
    const served = stack.ofType('ApiGatewayV2::Route').map(({ Properties: route }) => {
      const integration = stack.resources.find(({ id }) => route.Target === `integrations/${id.toLowerCase()}`);
      expect(route.AuthorizationType).toBe('AWS_IAM');
      return [route.RouteKey, /functions(\w+)function/.exec(integration.Properties.IntegrationUri)[1]];
    });
    expect(Object.fromEntries(served)).toEqual(ROUTES);
  });

  test('gives each Lambda Node 24, a role of its own and a log that expires', () => {
    const functions = stack.ofType('Lambda::Function').map((one) => one.Properties);
    expect(new Set(functions.map((one) => one.Runtime))).toEqual(new Set(['nodejs24.x']));
    expect(new Set(functions.map((one) => one.Role)).size).toBe(functions.length);
    expect(new Set(functions.map((one) => one.LoggingConfig.LogGroup)).size).toBe(functions.length);
    for (const group of stack.ofType('Logs::LogGroup')) expect(group.Properties.RetentionInDays).toBe(90);
  });

  test('tells the Lambdas the names that its documents and state machines really have', () => {
    const { documents, workflows } = settingsOf(stack);
    expect(stack.ofType('SSM::Document').map((one) => one.Properties.Name)).toEqual([
      ...Object.values(documents),
      'Drover-tunnel',
    ]);
    expect(stack.ofType('StepFunctions::StateMachine').map((one) => one.Properties.StateMachineName)).toEqual(
      Object.values(workflows).map((arn) => arn.split(':').at(-1)),
    );
  });

  test("tags what the nodes' boundary protects by tag", () => {
    for (const { Properties } of [...stack.ofType('Lambda::Function'), ...stack.ofType('Logs::LogGroup')]) {
      expect(Properties.Tags).toEqual([{ Key: 'drover:stack', Value: 'Drover' }]);
    }
    expect(stack.ofType('ApiGatewayV2::Api')[0].Properties.Tags).toEqual({ 'drover:stack': 'Drover' });
  });

  test('stays within the size limits of IAM, Lambda and SSM, also with the longest name', () => {
    const stack = synthesizeStack({ name: 'd'.repeat(32) });
    const size = (value) => Buffer.byteLength(JSON.stringify(value));
    for (const { id, Properties } of stack.ofType('IAM::Role')) {
      expect(size(Properties.Policies ?? []), id).toBeLessThan(10_240 - LONGER_ON_AWS);
    }
    for (const { id, Properties } of stack.ofType('IAM::ManagedPolicy')) {
      expect(size(Properties.PolicyDocument), id).toBeLessThan(6_144);
    }
    expect(size(settingsOf(stack))).toBeLessThan(4_000);
    for (const { id, Properties } of stack.ofType('SSM::Document')) {
      expect(size(Properties.Content), id).toBeLessThan(64_000);
    }
  });

  test.each([20, 50])("stays within CloudFormation's limits with %i of the longest prefixes", (length) => {
    const prefixes = Array.from({ length }, (_, index) => `p${index}`.padEnd(40, '-'));
    const accessRoles = Array.from(
      { length: Math.min(20, 50 - length) },
      (_, index) => `${'c'.repeat(40)}/${`r${index}`.padEnd(40, 'r')}`,
    );
    const { bytes, resources, outputs } = synthesizeStack({ prefixes, accessRoles });
    expect(bytes).toBeLessThan(950_000);
    expect(resources.length).toBeLessThanOrEqual(500);
    expect(Object.keys(outputs).length).toBeLessThanOrEqual(200);
  });

  test("uses the company's CDK bootstrap, and records in ASCII the settings that it was given", () => {
    const { template } = synthesizeStack({ bootstrapQualifier: 'corp', tags: { Ort: 'Köln' }, rolePath: undefined });
    expect(template.Metadata.DroverSettings).toMatch(/^[ -~]+$/);
    expect(JSON.parse(template.Metadata.DroverSettings)).toEqual({
      bootstrapQualifier: 'corp',
      tags: '{"Ort":"Köln"}',
    });
    expect(template.Parameters.BootstrapVersion.Default).toBe('/cdk-bootstrap/corp/version');
    expect(JSON.stringify(template)).not.toContain('hnb659fds');
  });

  test.each([
    [{ releaseMirror: 'ftp://mirror.example' }, /releaseMirror/],
    [{ signingKeyFingerprint: '72D7468F' }, /whole fingerprint/],
    [{ defaultVersions: '{"nomad":"latest"}' }, /defaultVersions.nomad/],
    [{ logRetentionDays: '42' }, /logRetentionDays/],
    [{ retainedState: '{"table":"t"}' }, /retainedState.bucket/],
    [{ name: 'aws-drover' }, /not with aws/],
  ])('refuses the settings %j', (settings, message) => {
    expect(() => synthesizeStack(settings)).toThrow(message);
  });
});

describe.each(['apply', 'delete'])('the %s state machine', (kind) => {
  const definition = JSON.parse(stack.named(`Drover${kind}StateMachine`).Properties.DefinitionString);
  const { States } = definition;

  test('is valid States Language', () => {
    const { isValid, errorsText } = validateDefinition(definition);
    expect(isValid, errorsText()).toBe(true);
  });

  test('runs the phases in order, each on its worker until it is done', () => {
    let name = States[definition.StartAt].Default ?? definition.StartAt;
    for (const phase of WORKFLOWS[kind]) {
      expect(name).toBe(phase.name);
      expect(States[name].Resource).toContain(`functions${phase.worker}function`);
      const choice = States[States[name].Next];
      expect(choice.Choices[0]).toMatchObject({ Variable: '$.outcome.done', BooleanEquals: false });
      expect(States[choice.Choices[0].Next]).toMatchObject({ Type: 'Wait', Next: name });
      name = choice.Default;
    }
    expect(States[name].Type).toBe('Succeed');
  });

  test('runs a step again only once the run that it lost touch with must have ended', () => {
    const longest = Math.max(...stack.ofType('Lambda::Function').map(({ Properties }) => Properties.Timeout));
    for (const { name } of WORKFLOWS[kind]) {
      const retry = States[name].Retry.find(({ ErrorEquals }) => ErrorEquals.includes('Lambda.ServiceException'));
      expect(retry.IntervalSeconds).toBeGreaterThanOrEqual(longest);
      expect(retry.JitterStrategy).toBeUndefined();
    }
  });

  test('retries only what may pass, and records anything else before it fails with the first error', () => {
    for (const { name } of WORKFLOWS[kind]) {
      const retried = States[name].Retry.flatMap((retry) => retry.ErrorEquals);
      expect(retried).toEqual(expect.arrayContaining(['TransientError', 'Sandbox.Timedout']));
      expect(retried.filter((error) => /^States\.|DroverError/.test(error))).toEqual([]);
      expect(States[name].Catch).toEqual([
        { ErrorEquals: ['States.ALL'], ResultPath: '$.error', Next: FAILURE_PHASE.name },
      ]);
    }
    expect(States[FAILURE_PHASE.name].Catch).toEqual([
      { ErrorEquals: ['States.ALL'], ResultPath: null, Next: 'Failed' },
    ]);
    expect(States.Failed).toMatchObject({ Type: 'Fail', ErrorPath: '$.error.Error', CausePath: '$.error.Cause' });
  });
});

describe('destroying the stack', () => {
  const kept = stack.resources.filter((one) => one.DeletionPolicy?.startsWith('Retain'));
  const marker = stack.named('DroverRetainedState');

  test("keeps the clusters' state and what running nodes depend on, and nothing else", () => {
    expect(kept.map((one) => one.Type.slice(5)).sort()).toEqual([
      'DynamoDB::Table',
      'IAM::InstanceProfile',
      'IAM::ManagedPolicy',
      'IAM::ManagedPolicy',
      'IAM::Role',
      'KMS::Key',
      'S3::Bucket',
      'S3::BucketPolicy',
      'SSM::Parameter',
    ]);
    for (const one of kept) expect(one.UpdateReplacePolicy).toBe('Retain');
  });

  test('leaves a parameter from which a new deployment takes up the same state, with the same rights', () => {
    const again = synthesizeStack({ retainedState: marker.Properties.Value });
    const rights = ({ resources }) => resources.flatMap((one) => one.Properties?.Policies ?? []);
    expect(settingsOf(again)).toEqual(settingsOf(stack));
    expect(rights(again)).toEqual(rights(stack));
    expect(again.resources.map((one) => one.id)).toEqual(
      stack.resources.filter((one) => !kept.includes(one)).map((one) => one.id),
    );
  });

  test('stops a deployment that ignores that state before any Lambda changes', () => {
    expect(marker.Properties.Name).toBe('/drover/Drover/retained-state');
    for (const one of stack.ofType('Lambda::Function')) expect(one.DependsOn).toContain(marker.id);
  });
});
