import { addCertificate, addTargetGroup, addZone } from '@drover/core/testing';
import { boots, later, refused, sends, someCertificate, under } from './samples.ts';

const [APP, DATA] = ['groups[app]', 'groups[app].volumes[data]'];

const app = {
  iam: { statements: [{ Action: 's3:ListBucket', Resource: '*' }] },
  ingress: [{ ports: { from: 80, to: 80 }, cidrs: ['10.0.0.0/8'] }],
  expose: { web: { port: 80 } },
  volumes: { data: { size: 10, mount: '/data' }, old: { size: 1 } },
  cloudInit: {
    configFiles: { '/etc/a': { content: '${DROVER_IP}' } },
    scriptFiles: { '/opt/a': { content: '${DROVER_IP}' } },
    writeFiles: [{ path: '/etc/b', content: 'AAAA' }],
    userServices: [{ user: 'ubuntu', name: 'one' }],
    parts: [{ content: 'timezone: UTC' }],
  },
};

const FILE_BODY = {
  content: sends('${DROVER_NODE}', btoa('${DROVER_NODE}')),
  restart: later(['app']),
  nodeEnv: sends(true, 'fill [^]*restart_units app'),
};

const CLOUD_INIT = {
  packageUpdate: sends(true, 'install_packages'),
  packageUpgrade: boots(true),
  packageRebootIfRequired: boots(true),
  packages: sends(['jq'], 'install_packages jq'),
  bootcmd: boots(['true']),
  ...under('configFiles[/etc/a]', FILE_BODY),
  ...under('scriptFiles[/opt/a]', FILE_BODY),
  ...under('writeFiles.0', {
    path: sends('/etc/c', 'remove /etc/b[^]*write /etc/c'),
    content: sends('BBBB', btoa('BBBB')),
    permissions: sends('0600', 'write /etc/c 0600'),
    owner: sends('ubuntu', 'write /etc/c 0600 ubuntu'),
    nodeEnv: sends(true, 'fill '),
    encoding: sends('base64', 'copy BBBB', { [`${APP}.cloudInit.writeFiles.0.nodeEnv`]: false }),
    restart: sends(['app'], 'restart_units app', { [`${APP}.cloudInit.writeFiles.0.content`]: 'CCCC' }),
    append: boots(true),
  }),
  mounts: boots([['tmpfs', '/scratch', 'tmpfs']]),
  growPartitionDevices: boots(['/']),
  runcmd: boots(['true']),
  services: sends(['cron'], 'enable_units cron'),
  'userServices.0.user': boots('app'),
  'userServices.0.name': boots('two'),
  endcmd: boots(['true']),
  ...under('parts.0', {
    filename: boots('zone'),
    content: boots('timezone: CET'),
    mergeType: boots('list(replace)+dict(replace)+str()'),
    contentType: boots('text/cloud-boothook'),
  }),
};

/** Plain machines. What a sample refers to is made in the account first. */
export async function machines({ aws, answer }) {
  const { store } = aws;
  const [{ VpcId }, subnets] = [store.of('vpc')[0], store.of('subnet')];
  const { id: otherVpc } = store.add('vpc', { CidrBlock: '10.9.0.0/16' });
  const Routes = [{ DestinationCidrBlock: '0.0.0.0/0', NatGatewayId: 'nat-1', State: 'active' }];
  store.add('rtb', { VpcId: otherVpc, Routes, Associations: [{ Main: true }] });
  store.add('subnet', { ...subnets[0], SubnetId: undefined, VpcId: otherVpc, CidrBlock: '10.9.0.0/24' });
  const { GroupId } = await answer('CreateSecurityGroup', { GroupName: 'own', Description: 'own', VpcId });
  store.add('key', { KeyName: 'laptop' });
  const { Arn } = store.add('policy', { Arn: 'arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy' });
  const tagged = (ResourceType: string) => [{ ResourceType, Tags: [{ Key: 'drover:allow', Value: 'shop' }] }];
  const { AvailabilityZone } = subnets[0];
  const { VolumeId } = await answer('CreateVolume', { Size: 1, AvailabilityZone, TagSpecifications: tagged('volume') });
  await new Promise((resolve) => setTimeout(resolve, 5000));
  const { SnapshotId } = await answer('CreateSnapshot', { VolumeId, TagSpecifications: tagged('snapshot') });
  aws.s3.bucketTags.set('far', tagged('bucket')[0].Tags);
  for (const name of ['copies', 'others']) aws.ssm.values.set(`/shop/${name}`, await someCertificate());
  const NO_VOLUMES = { [`${APP}.volumes`]: {} };

  const samples = {
    version: refused(2, 'version'),
    tags: sends({ team: 'blue' }, 'blue'),
    maintenance: later('sun:03:00-sun:05:00'),
    'backups.every': later('6h'),
    'backups.keepDays': later(3),
    'backups.copyTo.bucket': later('far', {
      'backups.copyTo': { region: 'us-west-2', recipient: { parameter: '/shop/copies' } },
    }),
    'backups.copyTo.region': later('eu-west-1'),
    'backups.copyTo.recipient': later({ parameter: '/shop/others' }),
    'certificates.lifetime': later('90d'),
    'hostnames.maxLength': refused(5, 'makes the host name'),
    'network.vpc': refused(otherVpc, 'cannot change under nodes with volumes'),
    'network.create.cidr': refused('10.8.0.0/16', 'cannot change under nodes with volumes'),
    'network.create.zones': refused(2, 'cannot change under nodes with volumes'),
    'network.create.dnsServers': refused(['10.0.0.2'], 'cannot change under nodes with volumes'),
    'network.proxy': boots('http://proxy.example.com:3128'),
    'network.noProxy': boots(['.example.com']),
    'network.trustedCas': boots([await someCertificate()]),
    ...under(`${APP}.cloudInit`, CLOUD_INIT),
    ...under(DATA, {
      size: sends(20, 'ModifyVolume.*"Size":20'),
      iops: sends(4000, 'ModifyVolume.*4000'),
      throughput: sends(250, 'ModifyVolume.*250'),
      type: sends('io2', 'ModifyVolume.*io2', { [`${DATA}.throughput`]: undefined }),
      kmsKeyId: refused('alias/aws/ebs', 'EBS cannot change'),
      devices: refused(['/dev/sdk'], 'cannot move a disk'),
      filesystem: refused('ext4', 'never formatted'),
      snapshot: refused(SnapshotId, 'only when a volume is made'),
      mount: sends('/moved'),
      mountOptions: sends(['noatime']),
      owner: sends('postgres'),
      permissions: sends('0750'),
      requiredBy: sends(['postgresql']),
      count: sends(2, '/moved/2'),
      attach: sends(false, 'DetachVolume'),
      adopt: later(true),
      backup: later(true),
      retain: later(false),
    }),
    [`${APP}.volumes[new].renamedFrom`]: sends('old', '^(?![^]*(Detach|Create)Volume)', {
      [`${APP}.volumes[old]`]: undefined,
      [`${APP}.volumes[new].size`]: 1,
    }),
    [`${APP}.volumes[new].volumeIds`]: sends([VolumeId], `AttachVolume.*${VolumeId}`),
    ...under(APP, {
      vpc: refused(otherVpc, 'cannot change under nodes with volumes|has no subnet'),
      subnets: sends([subnets[1].id], `RunInstances.*${subnets[1].id}`, NO_VOLUMES),
      privateIps: sends(['172.31.16.77']),
      count: sends(2, 'RunInstances', { [`${APP}.privateIps`]: undefined }),
      'autoscale.max': later(3, { [`${APP}.count`]: undefined, [`${APP}.autoscale.min`]: 1 }),
      'autoscale.min': sends(3, 'RunInstances'),
      'autoscale.idleFor': later('1h'),
      maxUnavailable: later(2, { [`${APP}.count`]: 2, [`${APP}.autoscale`]: undefined }),
      maxSurge: later(0),
      repair: later('auto'),
      healthCheck: later('echo well'),
      healthCheckTimeout: later(30),
      disposable: later(true),
      image: sends('ubuntu-22.04', 'RunInstances'),
      instanceType: sends(['c5.xlarge']),
      spot: sends(true, 'MarketType'),
      'rootVolume.size': sends(33, 'ModifyVolume .*"Size":33[^]*grow-root 33'),
      'rootVolume.iops': sends(3300, '"Iops":3300'),
      'rootVolume.throughput': sends(133, '"Throughput":133'),
      'rootVolume.type': sends('io1', undefined, {
        [`${APP}.rootVolume.throughput`]: undefined,
        [`${APP}.rootVolume.iops`]: 100,
      }),
      'rootVolume.kmsKeyId': sends('alias/aws/ebs'),
      tags: sends({ tier: 'green' }, 'green'),
      securityGroups: sends([GroupId]),
      publicIp: sends(false, '"AssociatePublicIpAddress":false'),
      elasticIp: sends(true, 'AssociateAddress', { [`${APP}.publicIp`]: undefined }),
      keyName: sends('laptop', '"KeyName":"laptop"'),
      sshPublicKey: boots('ssh-ed25519 AAAAC3NzaC1lZDI1NTE5'),
      'iam.managedPolicies': sends([Arn]),
      ...under('iam.statements.0', {
        Sid: sends('Listing'),
        Effect: sends('Deny', 'PutRolePolicy.*Deny'),
        Action: sends(['s3:GetObject']),
        Resource: sends(['arn:aws:s3:::bucket']),
        Condition: sends({ Bool: { 'aws:SecureTransport': 'false' } }, 'SecureTransport'),
      }),
      instanceProfile: refused('legacy', 'instanceProfile', { [`${APP}.iam`]: undefined }),
      ...under('ingress.0', {
        protocol: sends('udp', 'Authorize.*udp'),
        'ports.to': sends(8099),
        'ports.from': sends(8011),
        cidrs: sends(['192.168.0.0/16']),
        groups: sends(['app'], 'Authorize.*UserIdGroupPairs":\\[\\{'),
        description: sends('Visitors'),
      }),
      ...under('expose[web]', {
        port: sends(443, 'CreateListener.*"Port":443'),
        targetPort: sends(8080, 'RegisterTargets.*"Port":8080'),
        cidrs: sends(['198.51.100.0/24']),
        scheme: sends('public', 'CreateLoadBalancer.*internet-facing'),
        healthPath: sends('/alive'),
        healthProtocol: sends('https', 'ModifyTargetGroup .*HTTPS'),
        healthPort: sends(8081, '"HealthCheckPort":"8081"'),
        healthTimeout: later(60),
        drainTimeout: sends(17, 'timeout_seconds","Value":"17"'),
        certificate: sends(addCertificate(aws, '*.example.com')),
        hostedZone: sends(addZone(aws, 'example.com'), 'a.example.com', {
          [`${APP}.expose[web].hostname`]: 'a.example.com',
        }),
        hostname: sends('b.example.com'),
      }),
      targetGroups: sends([addTargetGroup(aws)]),
      ssm: sends(false, '^(?![^]*\nidentity)[^]*RunInstances', {
        [`${APP}.cloudInit`]: {},
        [`${APP}.healthCheck`]: undefined,
        [`${APP}.healthCheckTimeout`]: undefined,
      }),
    }),
    'network.allowedInboundCidrs': sends(['203.0.113.0/24']),
    'network.subnets': sends([subnets[2].id], `RunInstances.*${subnets[2].id}`, { [`${APP}.subnets`]: undefined }),
    'groups[web].renamedFrom': sends('app', 'shop-web-1', { [APP]: undefined }),
    deletionProtection: later(true),
  };
  return { file: { groups: { app } }, samples };
}
