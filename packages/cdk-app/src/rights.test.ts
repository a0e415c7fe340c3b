import { ROUTES } from '@drover/core/contract';
import { FUNCTIONS } from '@drover/lambdas/functions';
import { describe, expect, test } from 'vitest';
import { allows, policyOfLambda } from './testing/rights.ts';
import { ACCOUNT, arn, REGION, synthesizeStack } from './testing/template.ts';

const { named, ofType } = synthesizeStack({ accessRoles: ['shop/developer'] });
const settings = JSON.parse(ofType('Lambda::Function')[0].Properties.Environment.Variables.DROVER_SETTINGS);
const managed = (name) => named(name).Properties.PolicyDocument;
const LAMBDAS = Object.keys(FUNCTIONS);

const PRINCIPALS = {
  ...Object.fromEntries(LAMBDAS.map((name) => [name, { policy: policyOfLambda({ named, ofType }, name) }])),
  node: { policy: managed('DroverNodeRightsAgent') },
  'node with every right': {
    policy: { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }] },
    boundary: managed('DroverNodeRightsBoundary'),
  },
  reader: { policy: managed('ReadPolicy') },
  planner: { policy: managed('PlanPolicy') },
  operator: { policy: managed('OperatePolicy') },
  'credentials holder': { policy: managed('CredentialsPolicy') },
  joiner: { policy: managed('JoiningPolicy') },
  exporter: { policy: managed('ExportPolicy') },
  releaser: { policy: managed('ReleasePolicy') },
  scraper: { policy: managed('MetricsPolicy') },
  developer: { policy: managed('RolePolicyForShopAsDeveloper') },
};

/** Which of the principals may make the call. */
async function who(action, resource, context = {}, among = Object.keys(PRINCIPALS)) {
  const allowed = [];
  for (const name of among) if (await allows(PRINCIPALS[name], action, resource, context)) allowed.push(name);
  return allowed;
}

const tagged = (stack) => ({ 'aws:ResourceTag/drover:stack': stack, 'ssm:resourceTag/drover:stack': stack });
const OURS = tagged('Drover');
const instance = arn('ec2', 'instance/i-0123456789abcdef0');
const volume = arn('ec2', 'volume/vol-0123456789abcdef0');
const secret = arn('ssm', 'parameter/drover/Drover/clusters/web/1/secrets');

describe('the Lambdas', () => {
  test("nodes may detach a volume only if the CSI driver made it for this stack's cluster", async () => {
    const csi = { 'aws:ResourceTag/ebs.csi.aws.com/cluster': 'true' };
    expect(await who('ec2:DetachVolume', volume, { ...OURS, ...csi }, LAMBDAS)).toEqual(['machines', 'nodes']);
    expect(await who('ec2:DetachVolume', volume, { ...tagged('Other'), ...csi }, LAMBDAS)).toEqual([]);
  });

  test.each([
    ['ec2:TerminateInstances', instance, 'machines'],
    ['ec2:DetachVolume', instance, 'machines and nodes'],
    ['ec2:DetachVolume', volume, 'machines'],
    ['ec2:DeleteVolume', volume, 'write and machines'],
    ['ssm:SendCommand', instance, 'nodes and watch'],
    ['ec2:RebootInstances', instance, 'nodes'],
    ['ec2:DeleteVpc', arn('ec2', 'vpc/vpc-1'), 'network'],
    ['ec2:DeleteSecurityGroup', arn('ec2', 'security-group/sg-1'), 'network'],
    ['ec2:AuthorizeSecurityGroupIngress', arn('ec2', 'security-group/sg-1'), 'network'],
  ])('%s on %s is for %s alone, and only if this stack owns it', async (action, resource, lambda) => {
    expect(await who(action, resource, OURS, LAMBDAS)).toEqual(lambda.split(' and '));
    expect(await who(action, resource, {}, LAMBDAS)).toEqual([]);
    expect(await who(action, resource, tagged('Other'), LAMBDAS)).toEqual([]);
  });

  test("only the check reads the queue of EC2's events, and no Lambda or node can forge one", async () => {
    const [queue] = ofType('SQS::Queue').filter(({ Properties }) => Properties.RedrivePolicy);
    const tags = Object.fromEntries(queue.Properties.Tags.map(({ Key, Value }) => [`aws:ResourceTag/${Key}`, Value]));
    expect(await who('sqs:ReceiveMessage', arn('sqs', queue.Properties.QueueName), tags)).toEqual(['watch']);
    expect(await who('sqs:SendMessage', arn('sqs', queue.Properties.QueueName), tags)).toEqual([]);
  });

  test("put only Drover's own events on the bus, and only the one that reads the table's stream", async () => {
    const bus = arn('events', 'event-bus/default');
    expect(await who('events:PutEvents', bus, { 'events:source': ['drover'] }, LAMBDAS)).toEqual(['announce']);
    expect(await who('events:PutEvents', bus, { 'events:source': ['payroll'] }, LAMBDAS)).toEqual([]);
    expect(await who('dynamodb:GetRecords', arn('dynamodb', `table/${settings.table}/stream/1`))).toEqual(['announce']);
  });

  test("delete no VPC endpoint but GuardDuty's", async () => {
    const endpoint = arn('ec2', 'vpc-endpoint/vpce-1');
    const managedByGuardDuty = { 'aws:ResourceTag/GuardDutyManaged': 'true' };
    expect(await who('ec2:DeleteVpcEndpoints', endpoint, managedByGuardDuty, LAMBDAS)).toEqual(['network']);
    expect(await who('ec2:DeleteVpcEndpoints', endpoint, {}, LAMBDAS)).toEqual([]);
  });

  test('cannot take over an instance by tagging it', async () => {
    const claim = { 'aws:RequestTag/drover:stack': 'Drover', 'aws:TagKeys': ['drover:stack'] };
    expect(await who('ec2:CreateTags', instance, claim, LAMBDAS)).toEqual([]);
    const atLaunch = { ...claim, 'ec2:CreateAction': 'RunInstances' };
    expect(await who('ec2:CreateTags', instance, atLaunch, LAMBDAS)).toEqual(['machines']);
  });

  test('of those that command nodes, may only name what is theirs', async () => {
    const tagging = (stack: string, ...keys: string[]) =>
      who('ec2:CreateTags', instance, { 'aws:ResourceTag/drover:stack': stack, 'aws:TagKeys': keys }, ['nodes']);
    expect(await tagging('Drover', 'Name', 'drover:node')).toEqual(['nodes']);
    expect(await tagging('Drover', 'Name', 'drover:allow')).toEqual([]);
    expect(await tagging('Other', 'Name')).toEqual([]);
  });

  test('launch only instances that are tagged and require IMDSv2', async () => {
    const tag = { 'aws:RequestTag/drover:stack': 'Drover' };
    const launch = (context) => who('ec2:RunInstances', instance, context, LAMBDAS);
    expect(await launch({ ...tag, 'ec2:MetadataHttpTokens': 'required' })).toEqual(['machines']);
    expect(await launch({ ...tag, 'ec2:MetadataHttpTokens': 'optional' })).toEqual([]);
    expect(await launch({ 'ec2:MetadataHttpTokens': 'required' })).toEqual([]);
  });

  test('can attach a volume that its owner has offered, but never delete it', async () => {
    const offered = { 'aws:ResourceTag/drover:allow': 'web' };
    expect(await who('ec2:AttachVolume', volume, offered, LAMBDAS)).toEqual(['machines']);
    expect(await who('ec2:DeleteVolume', volume, offered, LAMBDAS)).toEqual([]);
  });

  test("run only the stack's own documents", async () => {
    expect(await who('ssm:SendCommand', arn('ssm', `document/${settings.documents.actions}`))).toEqual([
      'nodes',
      'watch',
    ]);
    expect(await who('ssm:SendCommand', arn('ssm', 'document/RunAnything'))).toEqual([]);
  });

  test("make roles only under the boundary, and pass only nodes' roles", async () => {
    const role = `arn:aws:iam::${ACCOUNT}:role${settings.nodeRights.path}web`;
    const bounded = { 'iam:PermissionsBoundary': settings.nodeRights.boundaryArn };
    const toEc2 = { 'iam:PassedToService': 'ec2.amazonaws.com' };
    expect(await who('iam:CreateRole', role, bounded)).toEqual(['network']);
    expect(await who('iam:CreateRole', role)).toEqual([]);
    expect(await who('iam:PassRole', role, toEc2)).toContain('machines');
    expect(await who('iam:PassRole', `arn:aws:iam::${ACCOUNT}:role/admin`, toEc2)).toEqual([]);
  });

  test('that only read cannot write the table or start an operation', async () => {
    const table = arn('dynamodb', `table/${settings.table}`);
    expect(await who('dynamodb:GetItem', table)).toEqual(LAMBDAS.filter((name) => name !== 'announce'));
    expect(await who('dynamodb:PutItem', table, {}, ['read', 'credentials', 'write'])).toEqual(['write']);
    expect(await who('states:StartExecution', settings.workflows.apply)).toEqual(['write', 'records']);
    expect(await who('states:StartExecution', settings.workflows.delete)).toEqual(['write']);
  });
});

describe("a cluster's secrets", () => {
  const READERS = ['credentials', 'pins', 'nodes', 'watch'];

  test('are read by four Lambdas, and by no node or caller', async () => {
    expect(await who('ssm:GetParameter', secret)).toEqual(READERS);
    for (const action of ['ssm:GetParameters', 'ssm:GetParameterHistory', 'ssm:GetParametersByPath']) {
      expect(await who(action, secret)).toEqual([]);
    }
    expect(await who('ssm:GetParameter', secret.replace('/Drover/', '/Other/'))).toEqual([]);
  });

  test('are decrypted only for those four, and only through Parameter Store', async () => {
    const throughSsm = {
      'kms:ViaService': `ssm.${REGION}.amazonaws.com`,
      'kms:EncryptionContext:PARAMETER_ARN': secret,
    };
    expect(await who('kms:Decrypt', settings.keyArn, throughSsm)).toEqual(READERS);
    expect(await who('kms:Decrypt', settings.keyArn)).toEqual([]);
  });

  test('in transit are out of reach of all but the Lambdas that send them', async () => {
    expect(await who('s3:GetObject', `arn:aws:s3:::${settings.bucket}/transfers/1`)).toEqual(['nodes', 'watch']);
  });
});

describe('the base node role', () => {
  test("has the agent's policy and no other", () => {
    const { ManagedPolicyArns, Policies } = named('DroverNodeRightsBaseRole').Properties;
    expect([ManagedPolicyArns, Policies]).toEqual([[settings.nodeRights.agentPolicyArn], undefined]);
  });

  test('can register with SSM, and read no parameter at all', async () => {
    expect(await who('ssm:UpdateInstanceInformation', instance, {}, ['node'])).toEqual(['node']);
    expect(await who('ssm:GetParameter', arn('ssm', 'parameter/any'), {}, ['node'])).toEqual([]);
  });
});

describe('callers', () => {
  const api = ofType('ApiGatewayV2::Api')[0].id.toLowerCase();
  const CALLERS = {
    read: ['reader', 'operator', 'releaser'],
    write: ['operator'],
    credentials: ['credentials holder'],
  };
  function callersOf(route, kind) {
    if (route.endsWith('/plan')) return ['planner', 'operator'];
    if (route.includes('joining')) return ['joiner'];
    if (route.endsWith('/export')) return ['exporter'];
    if (route.includes('/release')) return ['releaser'];
    if (route.includes('metrics')) return ['credentials holder', 'scraper'];
    if (route.endsWith('/ca')) return CALLERS.read;
    return route.includes('{role}') ? CALLERS.credentials : CALLERS[kind];
  }

  // A cluster's name must not be able to make one route look like another.
  test.each(Object.entries(ROUTES))('reach %s only with the grant for %s', async (route, kind) => {
    for (const name of ['web', 'credentials', 'clusters']) {
      const resource = arn('execute-api', `${api}/$default/${route.replace(' ', '').replaceAll(/\{\w+\}/g, name)}`);
      expect(await who('execute-api:Invoke', resource)).toEqual(callersOf(route, kind));
    }
  });

  test.each([
    ['shop', 'developer', ['credentials holder', 'developer']],
    ['shop', 'developer-2', ['credentials holder']],
    ['shop-2', 'developer', ['credentials holder']],
  ])("reach the routes of %s's role %s only as %s", async (name, role, callers) => {
    for (const route of Object.keys(ROUTES).filter((one) => one.includes('{role}'))) {
      const path = route.replace(' ', '').replace('{name}', name).replace('{role}', role).replace('{id}', 'developer');
      expect(await who('execute-api:Invoke', arn('execute-api', `${api}/$default/${path}`))).toEqual(callers);
    }
  });

  test("a role's grant opens sessions on its own cluster's nodes, and only those of the tunnel", async () => {
    const may = async (...call) => (await who(call[0], call[1], call[2], ['developer'])).length > 0;
    const of = (cluster, stack = 'Drover') => ({ ...tagged(stack), 'ssm:resourceTag/drover:cluster': cluster });
    expect(await may('ssm:StartSession', instance, of('shop'))).toBe(true);
    expect(await may('ssm:StartSession', arn('ssm', 'document/Drover-tunnel'))).toBe(true);
    expect(await may('ssm:StartSession', instance, of('bank'))).toBe(false);
    expect(await may('ssm:StartSession', instance, of('shop', 'Other'))).toBe(false);
    expect(await may('ssm:StartSession', arn('ssm', 'document/SSM-SessionManagerRunShell'))).toBe(false);
    expect(await may('ssm:SendCommand', instance, of('shop'))).toBe(false);
  });
});

describe('what Drover does not own', () => {
  const snapshot = `arn:aws:ec2:${REGION}::snapshot/snap-0123456789abcdef0`;

  test.each([
    ['ec2:StopInstances', instance],
    ['ec2:StartInstances', instance],
    ['ec2:ModifyInstanceAttribute', instance],
    ['ec2:ReplaceIamInstanceProfileAssociation', instance],
    ['ec2:AttachVolume', instance],
    ['ec2:AttachVolume', volume],
    ['ec2:ModifyVolume', volume],
    ['ec2:DeleteTags', volume],
    ['ec2:CreateVolume', snapshot],
    ['ec2:DeleteSnapshot', snapshot],
    ['ssm:GetParameter', arn('ssm', 'parameter/drover/Other/clusters/web/1/root')],
    ['secretsmanager:GetSecretValue', arn('secretsmanager', 'secret:payroll-abcdef')],
  ])('is out of reach of every Lambda: %s on %s', async (action, resource) => {
    // A snapshot with no owner named might be a public one.
    const context = { ...tagged('Other'), 'ec2:Owner': ACCOUNT };
    expect(await who(action, resource, context, LAMBDAS)).toEqual([]);
  });
});

describe('a node whose cluster file grants it everything', () => {
  const NODE = ['node with every right'];
  const identity = { 'aws:PrincipalTag/drover:cluster': 'web', 'aws:PrincipalTag/drover:cluster-id': 'web-id' };
  const may = async (action, resource, context = {}) =>
    (await who(action, resource, { ...identity, ...context }, NODE)).length > 0;
  const role = `arn:aws:iam::${ACCOUNT}:role${settings.nodeRights.path}web`;
  const snapshot = `arn:aws:ec2:${REGION}::snapshot/snap-0123456789abcdef0`;
  const referenced = arn('secretsmanager', 'secret:token-abcdef');

  test("can use the user's own resources", async () => {
    expect(await may('s3:GetObject', 'arn:aws:s3:::photos/1')).toBe(true);
  });

  test.each([
    ['iam:DeleteRolePermissionsBoundary', role],
    ['iam:PutRolePolicy', role],
    ['iam:PassRole', role],
    ['iam:CreatePolicyVersion', settings.nodeRights.boundaryArn],
    ['sts:AssumeRole', `arn:aws:iam::${ACCOUNT}:role/admin`],
    ['lambda:UpdateFunctionCode', arn('lambda', 'function:any')],
    ['ssm:SendCommand', instance],
    ['ssm:StartSession', instance],
    ['ssm:ListCommandInvocations', '*'],
    ['dynamodb:Query', arn('dynamodb', `table/${settings.table}`)],
    ['s3:GetObject', `arn:aws:s3:::${settings.bucket}/backups/1`],
    ['states:StartExecution', settings.workflows.delete],
  ])('cannot %s', async (action, resource) => {
    expect(await may(action, resource)).toBe(false);
  });

  test("can assume only a role of its own cluster's", async () => {
    expect(await may('sts:AssumeRole', `${role}/0123/drover-web-nomad.csi`)).toBe(true);
    expect(await may('sts:AssumeRole', `${role}2/0123/drover-web2-nomad.csi`)).toBe(false);
  });

  test('cannot delete a volume that the file declares, nor pass it off as another', async () => {
    const named = (name) => ({ 'aws:ResourceTag/CSIVolumeName': name });
    expect(await may('ec2:DeleteVolume', volume, named('scratch'))).toBe(true);
    expect(await may('ec2:DeleteVolume', volume, named('web.web-id.default.orders'))).toBe(false);
    expect(await may('ec2:DeleteVolume', volume, { 'aws:ResourceTag/drover:node': 'web-db-1' })).toBe(false);
    expect(await may('ec2:DeleteTags', volume, { 'aws:TagKeys': ['CSIVolumeName'] })).toBe(false);
  });

  test('is under a boundary that no Lambda can lift, swap or edit', async () => {
    const lax = { 'iam:PermissionsBoundary': `arn:aws:iam::${ACCOUNT}:policy/lax` };
    expect(await who('iam:DeleteRolePermissionsBoundary', role, {}, LAMBDAS)).toEqual([]);
    expect(await who('iam:CreatePolicyVersion', settings.nodeRights.boundaryArn, {}, LAMBDAS)).toEqual([]);
    for (const action of ['CreateRole', 'PutRolePermissionsBoundary', 'PutRolePolicy', 'AttachRolePolicy']) {
      expect(await who(`iam:${action}`, role, lax, LAMBDAS), action).toEqual([]);
    }
  });

  test.each([
    ['ec2:AttachVolume', volume],
    ['ec2:DeleteVolume', volume],
    ['ec2:CreateSnapshot', volume],
    ['ec2:CreateVolume', snapshot],
    ['ec2:ModifySnapshotAttribute', snapshot],
    ['ebs:GetSnapshotBlock', snapshot],
    ['ec2:CreateImage', instance],
    ['kms:Decrypt', arn('kms', 'key/unseal')],
  ])("can %s only with its own cluster's", async (action, resource) => {
    expect(await may(action, resource, { 'aws:ResourceTag/drover:cluster-id': 'web-id' })).toBe(true);
    expect(await may(action, resource, { 'aws:ResourceTag/drover:cluster-id': 'db-id' })).toBe(false);
  });

  test.each(['PutKeyPolicy', 'DisableKey', 'ScheduleKeyDeletion', 'UntagResource', 'DeleteAlias'])(
    "cannot %s on its own cluster's unseal key",
    async (action) => {
      const tags = { 'aws:ResourceTag/drover:cluster-id': 'web-id', 'aws:ResourceTag/drover:part': 'cluster-key' };
      expect(await may(`kms:${action}`, arn('kms', 'key/other'), {})).toBe(true);
      expect(await may(`kms:${action}`, arn('kms', 'key/unseal'), tags)).toBe(false);
    },
  );

  test.each([
    ['ec2:AttachVolume', volume],
    ['ec2:CreateVolume', snapshot],
    ['ssm:GetParameter', arn('ssm', 'parameter/token')],
    ['secretsmanager:GetSecretValue', referenced],
  ])('cannot %s with what its owner has offered to another cluster', async (action, resource) => {
    expect(await may(action, resource, { 'aws:ResourceTag/drover:allow': 'web' })).toBe(true);
    expect(await may(action, resource, { 'aws:ResourceTag/drover:allow': 'db' })).toBe(false);
  });

  test.each([
    ['ec2:CreateTags', volume],
    ['ssm:AddTagsToResource', arn('ssm', 'parameter/token')],
    ['secretsmanager:TagResource', referenced],
  ])('cannot offer anything to its cluster with %s', async (action, resource) => {
    expect(await may(action, resource, { 'aws:TagKeys': ['team'] })).toBe(true);
    expect(await may(action, resource, { 'aws:TagKeys': ['drover:allow'] })).toBe(false);
  });
});
