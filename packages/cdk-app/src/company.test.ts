import { ROUTES } from '@drover/core/contract';
import { FUNCTIONS } from '@drover/lambdas/functions';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, test } from 'vitest';
import { allows, policyOfLambda } from './testing/rights.ts';
import { ACCOUNT, arn, REGION, synthesizeStack } from './testing/template.ts';

const iam = (resource) => `arn:aws:iam::${ACCOUNT}:${resource}`;
const [KEY, BOUNDARY, LEGACY] = [arn('kms', 'key/company'), iam('policy/company'), iam('role/legacy')];

// As `cdk deploy --context` gives them: all text.
const COMPANY = {
  permissionsBoundary: 'company',
  rolePath: '/corp/',
  kmsKeyArn: KEY,
  tags: '{"CostCenter":"42"}',
  requiredTags: '["Owner"]',
  instanceRoles: JSON.stringify([LEGACY]),
  prefixes: '["shop-"]',
};
const stack = synthesizeStack(COMPANY);
const { ofType, named } = stack;
const settingsOf = ({ ofType }) =>
  JSON.parse(ofType('Lambda::Function')[0].Properties.Environment.Variables.DROVER_SETTINGS);
const settings = settingsOf(stack);
const values = (type, field) => [...new Set(ofType(type).map(({ Properties }) => Properties[field]))];
const markerOf = ({ ofType }) => ofType('SSM::Parameter')[0];

async function lambdasThatMay(action, resource, context) {
  const names = Object.keys(FUNCTIONS);
  const verdicts = await Promise.all(
    names.map((name) => allows({ policy: policyOfLambda(stack, name) }, action, resource, context)),
  );
  return names.filter((_, index) => verdicts[index]);
}

describe("under a company's settings", () => {
  test('every role has its boundary, and every role, policy and profile its path', () => {
    expect(values('IAM::Role', 'PermissionsBoundary')).toEqual([BOUNDARY]);
    const paths = ['Role', 'ManagedPolicy', 'InstanceProfile'].flatMap((type) => values(`IAM::${type}`, 'Path'));
    for (const path of [...paths, settings.nodeRights.path]) expect(path).toMatch(/^\/corp\//);
  });

  test('the stack makes no key, and keeps its data under the one given', () => {
    expect(ofType('KMS::Key')).toEqual([]);
    expect(values('DynamoDB::Table', 'SSESpecification')).toMatchObject([{ KMSMasterKeyId: KEY }]);
    expect(JSON.stringify(values('S3::Bucket', 'BucketEncryption'))).toContain(KEY);
    expect([
      ...values('Logs::LogGroup', 'KmsKeyId'),
      ...values('SNS::Topic', 'KmsMasterKeyId'),
      ...values('SQS::Queue', 'KmsMasterKeyId'),
      settings.keyArn,
    ]).toEqual([KEY, KEY, KEY, KEY]);
  });

  test("EC2's events pass through the queue with no right beyond IAM's on that key", async () => {
    const context = { 'kms:ViaService': `sqs.${REGION}.amazonaws.com` };
    const policy = named('DroverWatchSenderRole').Properties.Policies[0].PolicyDocument;
    for (const action of ['kms:GenerateDataKey', 'kms:Decrypt'])
      expect([await allows({ policy }, action, KEY, context), await allows({ policy }, action, KEY, {})]).toEqual([
        true,
        false,
      ]);
    expect(await lambdasThatMay('kms:Decrypt', KEY, context)).toEqual(['watch']);
  });

  test('whatever CloudFormation can tag has the tags', () => {
    const untagged = stack.resources.filter(
      ({ Properties }) => !JSON.stringify(Properties.Tags ?? '').includes('CostCenter'),
    );
    const withoutTags =
      /::(Integration|Route|Dashboard|InstanceProfile|ManagedPolicy|Policy|Permission|BucketPolicy|TopicPolicy|QueuePolicy)$/;
    expect(untagged.filter(({ Type }) => !withoutTags.test(Type)).map(({ id }) => id)).toEqual([]);
  });

  test("the stack passes cdk-nag, and IAM's limits with the longest name and path", () => {
    expect(new AwsSolutionsChecks().validateScope(stack.app).violations).toEqual([]);
    const longest = synthesizeStack({
      ...COMPANY,
      name: 'd'.repeat(32),
      rolePath: `/${'p'.repeat(38)}/`,
      prefixes: ['p'.repeat(40)],
    });
    for (const { id, Properties } of longest.ofType('IAM::Role'))
      expect(JSON.stringify(Properties.Policies ?? []).length, id).toBeLessThan(9_640);
    for (const { id, Properties } of longest.ofType('IAM::ManagedPolicy'))
      expect(JSON.stringify(Properties.PolicyDocument).length, id).toBeLessThan(6_144);
  });

  test("clusters' roles can be made only under that boundary, and the guard denies all that Drover's own does", async () => {
    const role = iam(`role${settings.nodeRights.path}web`);
    expect(await lambdasThatMay('iam:CreateRole', role, { 'iam:PermissionsBoundary': BOUNDARY })).toEqual(['network']);
    expect(await lambdasThatMay('iam:CreateRole', role, {})).toEqual([]);
    expect(await lambdasThatMay('iam:CreatePolicyVersion', settings.nodeRights.guardArn, {})).toEqual([]);
    const [allowAll, ...denials] = named('DroverNodeRightsBoundary').Properties.PolicyDocument.Statement;
    expect(allowAll).toEqual({ Effect: 'Allow', Action: '*', Resource: '*' });
    expect(named('DroverNodeGuard').Properties.PolicyDocument.Statement).toEqual(denials);
  });

  test('a node can use the key for volumes, and for nothing else', async () => {
    const Statement = [
      { Effect: 'Allow', Action: '*', Resource: '*' },
      ...named('DroverNodeGuard').Properties.PolicyDocument.Statement,
    ];
    const may = (action, via?) =>
      allows(
        { policy: { Version: '2012-10-17', Statement } },
        action,
        KEY,
        via && { 'kms:ViaService': `${via}.${REGION}.amazonaws.com` },
      );
    expect(await may('kms:Decrypt', 'ec2')).toBe(true);
    for (const via of ['ssm', 's3', 'dynamodb', undefined]) expect(await may('kms:Decrypt', via), via).toBe(false);
    expect(await may('kms:PutKeyPolicy')).toBe(false);
  });

  test("the Lambda that looks up images cannot open the company's own parameters", async () => {
    const context = {
      'kms:ViaService': `ssm.${REGION}.amazonaws.com`,
      'kms:EncryptionContext:PARAMETER_ARN': arn('ssm', 'parameter/payroll'),
    };
    expect(await allows({ policy: policyOfLambda(stack, 'pins') }, 'kms:Decrypt', KEY, context)).toBe(false);
  });

  test('only the listed role can be passed, only to EC2, and it cannot be changed', async () => {
    const to = (service) => ({ 'iam:PassedToService': `${service}.amazonaws.com` });
    expect(await lambdasThatMay('iam:PassRole', LEGACY, to('ec2'))).toEqual(['network', 'machines']);
    expect(await lambdasThatMay('iam:PassRole', LEGACY, to('lambda'))).toEqual([]);
    expect(await lambdasThatMay('iam:PassRole', `${LEGACY}-admin`, to('ec2'))).toEqual([]);
    expect(await lambdasThatMay('iam:PutRolePolicy', LEGACY, { 'iam:PermissionsBoundary': BOUNDARY })).toEqual([]);
  });

  test('another path or key makes a second parameter of the same name, which CloudFormation refuses', () => {
    const [lock, moved] = [stack, synthesizeStack({ ...COMPANY, rolePath: '/other/' })].map((one) =>
      one.ofType('SSM::Parameter').at(-1),
    );
    expect(moved.id).not.toBe(lock.id);
    expect(moved.Properties.Name).toBe(lock.Properties.Name);
    for (const one of ['DynamoDB::Table', 'S3::Bucket', 'IAM::Role'].flatMap(ofType))
      expect(one.DependsOn).toContain(lock.id);
  });

  test('retained state is taken up with the same path and key, and with no others', () => {
    const retained = { ...COMPANY, retainedState: markerOf(stack).Properties.Value };
    expect(settingsOf(synthesizeStack(retained))).toEqual(settings);
    expect(() => synthesizeStack({ ...retained, rolePath: '/' })).toThrow('rolePath=/corp/');
    for (const kmsKeyArn of [`${KEY}2`, undefined])
      expect(() => synthesizeStack({ ...retained, kmsKeyArn })).toThrow(KEY);
  });
});

test.each([
  [{ permissionsBoundary: 'path/name' }, /permissionsBoundary/],
  [{ rolePath: 'corp' }, /start and end with/],
  [{ kmsKeyArn: 'alias/company' }, /not an alias/],
  [{ tags: { 'drover:stack': 'Other' } }, /drover:stack/],
  [{ tags: { Team: 'a,b' } }, /tags.Team/],
  [{ tags: Object.fromEntries([...'abcdefghijklmnop'].map((key) => [key, 'v'.repeat(250)])) }, /too long/],
  [{ instanceRoles: [iam('role/*')] }, /no wildcard/],
  [{ prefixes: ['*'] }, /start of a cluster's name/],
  [{ prefixes: [''] }, /start of a cluster's name/],
])('the setting %j is refused', (given, message) => {
  expect(() => synthesizeStack(given)).toThrow(message);
});

describe('a grant for a prefix', () => {
  const api = ofType('ApiGatewayV2::Api')[0].id.toLowerCase();
  const GRANTS = { read: 'Read', write: 'Operate', credentials: 'Credentials' };
  const OTHER_GRANTS = {
    'GET /v1/clusters/{name}/ca': 'Read',
    'POST /v1/credentials/{name}/joining': 'Joining',
    'POST /v1/credentials/{name}/roles/{role}/tokens': 'Credentials',
  };
  const REACH_FURTHER = [
    'GET /v1/clusters',
    'GET /v1/volumes',
    'POST /v1/clusters',
    'PUT /v1/clusters/{name}',
    'POST /v1/clusters/{name}/plan',
    'POST /v1/clusters/{name}/restore',
    'POST /v1/clusters/{name}/restore/plan',
    'PUT /v1/clusters/{name}/import',
  ];
  /** The stack has the policies for these only without a prefix. */
  const isStackWide = (route) => /\/(export|release)\b/.test(route);

  test.each(Object.entries(ROUTES))('reaches %s only within it', async (route, kind) => {
    const policy = named(`${OTHER_GRANTS[route] ?? GRANTS[kind]}PolicyForShopDash`).Properties.PolicyDocument;
    // Later parts of the path are the caller's to choose, and must not count.
    const may = (first) =>
      allows(
        { policy },
        'execute-api:Invoke',
        arn(
          'execute-api',
          `${api}/$default/${route
            .replace(' ', '')
            .replace(/\{\w+\}/, first)
            .replaceAll(/\{\w+\}/g, 'shop-web')}`,
        ),
      );
    expect(await may('shop-web')).toBe(!REACH_FURTHER.includes(route) && !isStackWide(route));
    for (const other of ['bank', 'shop', 'my-shop-web']) expect(await may(other), other).toBe(false);
  });
});

describe('two stacks in one account', () => {
  const [one, other] = [synthesizeStack(), synthesizeStack({}, 'Other')];

  test('give no resource the same name', () => {
    // An inline policy's name is its role's alone, and a stage's its API's. FunctionName refers to a function.
    const names = ({ resources }) =>
      resources
        .filter(({ Type }) => !/::(Policy|Stage)$/.test(Type))
        .flatMap(({ Properties = {} }) =>
          Object.entries(Properties).filter(([field]) => /^(?!Metric|Function).*Name$/.test(field)),
        )
        .map(String);
    expect(names(one).length).toBeGreaterThan(20);
    expect(names(one).filter((name) => names(other).includes(name))).toEqual([]);
    expect(settingsOf(other).nodeRights.path).not.toBe(settingsOf(one).nodeRights.path);
  });

  test("keep each one's nodes from the other's table, workflows, key, secrets and bucket", async () => {
    const node = {
      policy: { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }] },
      boundary: one.named('DroverNodeRightsBoundary').Properties.PolicyDocument,
    };
    const self = { 'aws:PrincipalTag/drover:cluster-id': 'web-id' };
    const tagsOf = (type) =>
      Object.fromEntries(
        other.ofType(type)[0].Properties.Tags.map(({ Key, Value }) => [`aws:ResourceTag/${Key}`, Value]),
      );
    for (const [action, resource, context] of [
      ['dynamodb:PutItem', arn('dynamodb', 'table/other'), tagsOf('DynamoDB::Table')],
      ['states:StartExecution', settingsOf(other).workflows.delete, tagsOf('StepFunctions::StateMachine')],
      ['kms:PutKeyPolicy', arn('kms', 'key/other'), tagsOf('KMS::Key')],
      [
        'kms:Decrypt',
        KEY,
        { 'kms:EncryptionContext:PARAMETER_ARN': arn('ssm', 'parameter/drover/Other/clusters/web/1/root') },
      ],
    ]) {
      expect(
        [await allows(node, action, resource, self), await allows(node, action, resource, { ...self, ...context })],
        action,
      ).toEqual([true, false]);
    }
    const { PolicyDocument } = other.ofType('S3::BucketPolicy')[0].Properties;
    const object = `arn:aws:s3:::${settingsOf(other).bucket}/specs/1`;
    const write = (context) =>
      allows(
        { policy: node.policy },
        's3:PutObject',
        object,
        { 'aws:SecureTransport': 'true', ...context },
        PolicyDocument,
      );
    expect([await write({}), await write(self)]).toEqual([true, false]);
  });
});
