const ALLOWED = [{ Key: 'drover:allow', Value: 'shop' }];

export const WEB = { port: 80, targetPort: 8080, scheme: 'public', cidrs: ['0.0.0.0/0'], healthPath: '/' };

/** Two plain machines behind a public balancer. */
export const webGroup = (more: object = {}) => ({
  groups: { web: { count: 2, disposable: true, expose: { web: WEB }, ...more } },
});

const arnIn = ({ settings }, service: string, resource: string) =>
  `arn:aws:${service}:${settings.region}:${settings.account}:${resource}`;

/* These three put something of the user's into the in-memory account, tagged for the cluster shop, and return its id. */

export function addCertificate(aws, name: string, fields: object = {}): string {
  const arn = arnIn(aws, 'acm', `certificate/${aws.acm.certificates.size + 1}`);
  aws.acm.certificates.set(arn, { Status: 'ISSUED', SubjectAlternativeNames: [name], Tags: ALLOWED, ...fields });
  return arn;
}

export function addTargetGroup(aws, fields: object = {}): string {
  const TargetGroupArn = arnIn(aws, 'elasticloadbalancing', `targetgroup/theirs/${aws.store.of('tg').length + 1}`);
  const VpcId = aws.store.of('vpc')[0].id;
  return aws.store.add('tg', {
    TargetGroupArn,
    VpcId,
    Port: 80,
    TargetType: 'instance',
    Tags: ALLOWED,
    targets: [],
    ...fields,
  }).id;
}

export function addZone(aws, Name: string, Tags = ALLOWED): string {
  const { HostedZone } = aws.route53.calls.CreateHostedZone({
    Name,
    CallerReference: `theirs-${aws.route53.zones.size}`,
  });
  HostedZone.Tags = Tags;
  return HostedZone.Id.replace('/hostedzone/', '');
}
