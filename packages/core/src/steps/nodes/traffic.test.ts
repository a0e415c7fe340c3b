import { describe, expect, test } from 'vitest';
import { SPOT_WARNING } from '../../model/ec2-events.ts';
import { deploy, deployWith } from '../../testing/deploy.ts';
import { addCertificate, addTargetGroup, addZone, WEB, webGroup } from '../../testing/exposed.ts';

const NEW_TYPE = { instanceType: 'm5.large' };
const spotWarning = (id: string) => ({ 'detail-type': SPOT_WARNING, detail: { 'instance-id': id } });

/** Notes the calls that end or reboot an instance which a target group still lists, and each loss of all healthy targets. */
function watchTraffic({ aws }) {
  const harm: string[] = [];
  aws.intercept('*', async (input, proceed, action) => {
    const output = await proceed();
    for (const { id } of /^(Terminate|Reboot)Instances|DeregisterTargets/.test(action) ? aws.store.of('tg') : []) {
      const listed = aws.elb.calls.DescribeTargetHealth({ TargetGroupArn: id }).TargetHealthDescriptions;
      if (listed.some(({ Target }) => input.InstanceIds?.includes(Target.Id))) harm.push(`${action} of a target`);
      if (!listed.some(({ TargetHealth }) => TargetHealth.State === 'healthy')) harm.push('no healthy target');
    }
    return output;
  });
  return harm;
}

const running = ({ nodes }) =>
  nodes
    .running()
    .map(({ instanceId }) => instanceId)
    .sort();
const targets = ({ aws }, arn = aws.store.of('tg')[0].id) => aws.elb.instancesIn(arn).sort();

describe('an exposed port', () => {
  test('is reached only through the balancer, from the blocks that it names', async () => {
    const drover = await deployWith(webGroup({ expose: { web: { ...WEB, healthPort: 8081 } } }));
    const { store } = drover.aws;
    const [balancer] = store.of('nlb');
    const rules = store.of('sg').flatMap(({ IpPermissions = [] }) => IpPermissions);
    expect(
      rules.map((one) => [one.FromPort, one.IpRanges?.[0].CidrIp ?? one.UserIdGroupPairs[0].GroupId]).sort(),
    ).toEqual([
      [80, '0.0.0.0/0'],
      [8080, balancer.SecurityGroups[0]],
      [8081, balancer.SecurityGroups[0]],
    ]);
    expect(balancer.Scheme).toBe('internet-facing');
    expect(store.of('tg')).toMatchObject([{ HealthCheckProtocol: 'HTTP', HealthCheckPort: '8081' }]);
    expect(targets(drover)).toEqual(running(drover));
  });

  test('is listed with its URL, and is open to the VPC unless it says otherwise', async () => {
    const { aws, status } = await deployWith(webGroup({ expose: { web: WEB, db: { port: 5432 } } }));
    const nameOf = (scheme: string) => aws.store.of('nlb').find(({ Scheme }) => Scheme === scheme).DNSName;
    expect((await status()).endpoints).toEqual([
      { name: 'db', url: `tcp://${nameOf('internal')}:5432`, access: 'from the VPC' },
      { name: 'web', url: `http://${nameOf('internet-facing')}`, access: 'from 0.0.0.0/0' },
    ]);
    const rule = aws.store
      .of('sg')
      .flatMap((one) => one.IpPermissions ?? [])
      .find(({ FromPort, IpRanges }) => FromPort === 5432 && IpRanges);
    expect(rule.IpRanges[0].CidrIp).toBe(aws.store.of('vpc')[0].CidrBlock);
  });

  test.each(['example.com', '*.apps.example.com'])(
    'ends TLS for %s, whose record goes with the cluster',
    async (hostname) => {
      const { aws, apply, plan, succeed } = deploy();
      const [certificate, hostedZone] = [addCertificate(aws, hostname), addZone(aws, 'example.com')];
      const file = webGroup({ expose: { web: { ...WEB, port: 443, certificate, hostname, hostedZone } } });
      await apply(file);
      expect(aws.store.of('listener')).toMatchObject([
        { Protocol: 'TLS', Certificates: [{ CertificateArn: certificate }] },
      ]);
      const zone = aws.route53.zones.get(hostedZone);
      expect(zone.records[0].AliasTarget.DNSName).toBe(`${aws.store.of('nlb')[0].DNSName}.`);
      expect((await plan(file)).changes).toEqual([]);
      await succeed('DELETE /v1/clusters/shop');
      expect([zone.records, aws.store.of('nlb'), aws.store.of('tg')]).toEqual([[], [], []]);
    },
  );

  test('comes, moves to another port and goes with no node touched', async () => {
    const drover = await deployWith(webGroup({ expose: {} }));
    const { aws, apply, nodes } = drover;
    await apply(webGroup());
    await apply(webGroup({ expose: { web: { ...WEB, targetPort: 9090, drainTimeout: 0 } } }));
    expect(targets(drover)).toEqual(running(drover));
    expect(aws.store.of('tg')[0].targets.map(({ Port }) => Port)).toEqual([9090, 9090]);
    await apply(webGroup({ expose: {} }));
    expect([aws.store.of('nlb'), aws.store.of('tg')]).toEqual([[], []]);
    expect(aws.store.of('sg').filter(({ GroupName }) => GroupName.includes('exposed'))).toEqual([]);
    expect([aws.inputsOf('RunInstances'), nodes.log.filter(({ action }) => action?.do === 'identity')]).toEqual([
      [],
      [],
    ]);
  });

  test("fails the apply with the balancer's reason if a node never passes its check", async () => {
    const { aws, tryApply } = deploy();
    aws.elb.health.passes = () => false;
    expect((await tryApply(webGroup())).failure).toMatchObject({
      code: 'TARGET_UNHEALTHY',
      step: 'Run workloads',
      node: 'shop-web-1',
      message: expect.stringContaining('Target.FailedHealthChecks'),
    });
  });

  test.each([
    ['CreateLoadBalancer', 'TooManyLoadBalancersException'],
    ['CreateTargetGroup', 'TooManyTargetGroupsException'],
    ['CreateListener', 'TooManyListenersException'],
    ['RegisterTargets', 'TooManyTargetsException'],
  ])('names the quota that refuses %s, and is finished by the next apply', async (call, code) => {
    const drover = deploy();
    const raiseQuota = drover.aws.refuse(call, code);
    const { failure } = await drover.tryApply(webGroup());
    expect(failure).toMatchObject({ code: 'QUOTA_EXCEEDED', message: expect.stringContaining(code) });
    raiseQuota();
    await drover.apply(webGroup());
    expect(['nlb', 'tg', 'listener'].map((type) => drover.aws.store.of(type).length)).toEqual([1, 1, 1]);
    expect(targets(drover)).toEqual(running(drover));
  });

  test('is mended after changes by hand, which the plan shows', async () => {
    const drover = await deployWith(webGroup());
    const { aws, plan, apply } = drover;
    aws.store.of('tg')[0].targets.pop();
    aws.store.all.delete(aws.store.of('listener')[0].id);
    expect((await plan(webGroup())).changes).toMatchObject([
      { kind: 'load balancer', action: 'update' },
      { kind: 'targets', name: 'shop-web-2' },
    ]);
    await apply(webGroup());
    expect([(await plan(webGroup())).changes, targets(drover)]).toEqual([[], running(drover)]);
  });
});

describe('traffic', () => {
  test.each([
    ['every node is replaced', webGroup(NEW_TYPE)],
    ['the group shrinks', webGroup({ count: 1 })],
    ['the group is renamed', { groups: { www: webGroup().groups.web } }],
  ])('has a healthy node throughout, and loses no connection, while %s', async (_, file) => {
    const drover = await deployWith(webGroup());
    const harm = watchTraffic(drover);
    await drover.apply(file);
    expect(drover.aws.inputsOf('TerminateInstances')).not.toEqual([]);
    expect([harm, targets(drover)]).toEqual([[], running(drover)]);
  });

  test('keeps its last good node when a replacement fails its check, however often the file is applied', async () => {
    const drover = await deployWith(webGroup());
    const old = running(drover);
    drover.aws.elb.health.passes = ({ Id }) => old.includes(Id);
    for (let run = 0; run < 2; run++) {
      const { failure } = await drover.tryApply(webGroup(NEW_TYPE));
      expect(failure).toMatchObject({ code: 'TARGET_UNHEALTHY', step: 'Check health', node: 'shop-web-1' });
    }
    expect(running(drover)).toContain(old[1]);
  });

  test('does not hold up a roll while what is to serve it does not run yet', async () => {
    const { aws, startApply, runUntil, finish } = await deployWith(webGroup({ expose: {} }));
    aws.elb.health.passes = () => false;
    await startApply(webGroup(NEW_TYPE));
    await runUntil('Run workloads');
    aws.elb.health.passes = () => true;
    expect((await finish()).state).toBe('succeeded');
  });

  test.each([
    [2, ['DeregisterTargets', 'RebootInstances', 'RegisterTargets']],
    [1, ['RebootInstances']],
  ])('avoids a node during its reboot, unless it is the last (of %i)', async (count, calls) => {
    const drover = await deployWith(webGroup({ count, cloudInit: { services: ['app'] } }));
    const { aws, nodes, check, finish } = drover;
    nodes.named('shop-web-1').failed.add('app.service');
    nodes.on(/systemctl restart/, { status: 1 });
    await check().then(finish);
    drover.clock.advance(60_000);
    aws.log.length = 0;
    const harm = watchTraffic(drover);
    await check().then(finish);
    expect(aws.mutations().filter((action) => /Targets|Reboot/.test(action))).toEqual(calls);
    expect([harm, targets(drover)]).toEqual([count === 1 ? ['RebootInstances of a target'] : [], running(drover)]);
  });

  test("gets 45 s to leave a spot instance, whose replacement then takes the node's place", async () => {
    const drover = await deployWith(webGroup({ spot: true, repair: 'auto' }));
    const { check, clock, nodes, runUntil, finish } = drover;
    await check(spotWarning(nodes.named('shop-web-1').instanceId));
    const warnedAt = clock.now();
    await runUntil('Retire instances');
    expect(clock.now() - warnedAt).toSatisfy((waited: number) => waited >= 45_000 && waited < 70_000);
    expect((await finish()).state).toBe('succeeded');
    clock.advance(60_000);
    expect(targets(drover)).toEqual(running(drover));
  });

  test('leaves a spot instance at its warning, also where nothing is repaired', async () => {
    const { aws, check, nodes } = await deployWith(webGroup({ spot: true, repair: 'manual' }));
    const { instanceId } = nodes.named('shop-web-1');
    await check(spotWarning(instanceId));
    expect(aws.inputsOf('DeregisterTargets')).toMatchObject([{ Targets: [{ Id: instanceId }] }]);
  });
});

describe("a target group of the user's", () => {
  async function withOwnGroup() {
    const drover = deploy();
    const arn = addTargetGroup(drover.aws, { targets: [{ Id: 'i-theirs', Port: 80 }] });
    const file = (more = {}) => webGroup({ expose: {}, targetGroups: [arn], ...more });
    await drover.apply(file());
    return { ...drover, arn, file };
  }

  test('follows a replacement, and keeps only its other targets after a delete', async () => {
    const drover = await withOwnGroup();
    const harm = watchTraffic(drover);
    await drover.apply(drover.file(NEW_TYPE));
    expect(targets(drover)).toEqual([...running(drover), 'i-theirs']);
    await drover.succeed('DELETE /v1/clusters/shop');
    expect([harm, targets(drover)]).toEqual([[], ['i-theirs']]);
  });

  test('loses the nodes when the file drops it', async () => {
    const drover = await withOwnGroup();
    await drover.apply(drover.file({ targetGroups: [] }));
    drover.clock.advance(300_000);
    expect(targets(drover)).toEqual(['i-theirs']);
  });

  test('does not stop a delete once its owner has taken the tag off', async () => {
    const { aws, succeed } = await withOwnGroup();
    aws.refuse('DeregisterTargets', 'AccessDenied');
    expect((await succeed('DELETE /v1/clusters/shop')).messages.join()).toContain('may no longer change');
  });
});
