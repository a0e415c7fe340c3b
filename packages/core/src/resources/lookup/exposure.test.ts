import { expect, test } from 'vitest';
import { deploy } from '../../testing/deploy.ts';
import { addCertificate, addTargetGroup, addZone, WEB, webGroup } from '../../testing/exposed.ts';

const web = (more: object) => ({ expose: { web: { ...WEB, ...more } } });
const gone = (arn: string) => `${arn}0`;

const CASES: Record<string, [(aws) => object, string, RegExp]> = {
  'a port exposed twice': [() => ({ expose: { web: WEB, www: WEB } }), 'expose.www.port', /used twice/],
  'a public port that admits nobody': [() => web({ cidrs: undefined }), 'expose.web', /names nobody/],
  "the name of a role's endpoint": [() => ({ expose: { nomad: WEB } }), 'expose.nomad', /lists nomad itself/],
  'a zone with no name': [() => web({ hostedZone: 'Z1' }), 'expose.web.hostedZone', /no `hostname`/],
  'a certificate that does not exist': [
    (aws) => web({ certificate: gone(addCertificate(aws, 'a.example.com')) }),
    'expose.web.certificate',
    /no such certificate/,
  ],
  'a certificate without the tag': [
    (aws) => web({ certificate: addCertificate(aws, 'a.example.com', { Tags: [] }) }),
    'expose.web.certificate',
    /not tagged/,
  ],
  'a certificate that has expired': [
    (aws) => web({ certificate: addCertificate(aws, 'a.example.com', { Status: 'EXPIRED' }) }),
    'expose.web.certificate',
    /is EXPIRED/,
  ],
  'a certificate for another name': [
    (aws) => web({ certificate: addCertificate(aws, '*.example.com'), hostname: 'a.b.example.com' }),
    'expose.web.certificate',
    /not for a.b.example.com/,
  ],
  'a zone without the tag': [
    (aws) => web({ hostname: 'a.example.com', hostedZone: addZone(aws, 'example.com', []) }),
    'expose.web.hostedZone',
    /not tagged/,
  ],
  'a name outside its zone': [
    (aws) => web({ hostname: 'a.myexample.com', hostedZone: addZone(aws, 'example.com') }),
    'expose.web.hostedZone',
    /not a name under/,
  ],
  'a target group that does not exist': [
    (aws) => ({ targetGroups: gone(addTargetGroup(aws)) }),
    'targetGroups.0',
    /no such target group/,
  ],
  'a target group without the tag': [
    (aws) => ({ targetGroups: addTargetGroup(aws, { Tags: [] }) }),
    'targetGroups.0',
    /not tagged/,
  ],
  'a target group of addresses': [
    (aws) => ({ targetGroups: addTargetGroup(aws, { TargetType: 'ip' }) }),
    'targetGroups.0',
    /type ip/,
  ],
  'a target group in another VPC': [
    (aws) => ({ targetGroups: addTargetGroup(aws, { VpcId: 'vpc-1' }) }),
    'targetGroups.0',
    /is in vpc-1/,
  ],
  'a public port with no public subnet': [
    (aws) => {
      aws.store.of('rtb')[0].Routes = [{ DestinationCidrBlock: '0.0.0.0/0', NatGatewayId: 'nat-1', State: 'active' }];
      return {};
    },
    'expose.web.scheme',
    /no public subnet/,
  ],
};

test.each(Object.entries(CASES))('a plan refuses %s', async (_, [group, field, message]) => {
  const { aws, plan } = deploy();
  const [problem] = (await plan(webGroup(group(aws)))).problems;
  expect([problem.path.join('.'), problem.message]).toEqual([`groups.web.${field}`, expect.stringMatching(message)]);
});
