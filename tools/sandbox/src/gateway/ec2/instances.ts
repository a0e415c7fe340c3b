import { ACCOUNT, REGION, ZONES } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import { describeImage, describeInstance } from './descriptions.ts';
import { existing, notFound } from './ids.ts';
import { IMAGES } from './images.ts';
import { checkedGroups } from './launch-request.ts';
import { pageOf, type Listing } from './listing.ts';
import { isoTime, liveInstances, type Actions, type Ec2, type Instance } from './model.ts';

const MAX_CONSOLE_BYTES = 65_536;
const ZONE_IDS = ['use1-az6', 'use1-az1', 'use1-az2'];

/** EC2's defaults, which the sandbox cannot change. */
const FIXED_ATTRIBUTES = Object.entries({
  disableApiStop: false,
  disableApiTermination: false,
  instanceInitiatedShutdownBehavior: 'stop',
});

const INSTANCES: Listing = {
  idParameter: 'InstanceId',
  idField: 'instanceId',
  maxPage: 1000,
  filters: `instance-id client-token reservation-id image-id instance-type instance-lifecycle subnet-id vpc-id
    private-ip-address ip-address key-name instance-state-name=instanceState.name launch-index=amiLaunchIndex
    availability-zone=placement.availabilityZone instance.group-id=groupSet.groupId
    iam-instance-profile.arn=iamInstanceProfile.arn block-device-mapping.volume-id=blockDeviceMapping.ebs.volumeId
    network-interface.addresses.private-ip-address=privateIpAddress`,
};
const IMAGE_LISTING: Listing = {
  idParameter: 'ImageId',
  idField: 'imageId',
  filters: 'image-id name architecture state=imageState',
};
const ZONE_LISTING: Listing = {
  idParameter: 'ZoneName',
  idField: 'zoneName',
  filters: 'zone-name zone-id zone-type region-name opt-in-status state=zoneState',
};

async function setType(ec2: Ec2, instance: Instance, name: string): Promise<object> {
  const type = await ec2.topology.instanceType(name);
  if (instance.state !== 'stopped')
    throw new AwsError('IncorrectInstanceState', `The instance '${instance.id}' is not in the 'stopped' state.`);
  if (instance.spot) throw new AwsError('UnsupportedOperation', 'The type of a Spot Instance cannot be changed.');
  if (!type.architectures.includes(instance.image.architecture))
    throw new AwsError('InvalidInstanceAttributeValue', `${name} does not support the instance's architecture.`);
  instance.type = type;
  return { return: true };
}

export function instanceActions(ec2: Ec2): Actions {
  async function setGroups(instance: Instance, ids: readonly string[]): Promise<object> {
    if (ids.length === 0) throw new AwsError('UnsupportedOperation', 'The sandbox cannot change this attribute.');
    instance.groupIds = await checkedGroups(ec2, instance.vpcId, ids);
    await ec2.syncNetwork();
    return { return: true };
  }

  return {
    DescribeInstances({ params }) {
      const ids = [...new Set(params.list('InstanceId'))];
      const instances = ids.length > 0 ? ids.map((id) => existing(ec2.instances, id)) : [...ec2.instances.values()];
      const { items, nextToken } = pageOf(params, INSTANCES, instances.map(describeInstance));
      const reservationSet = [...new Set(items.map((item) => item.reservationId))].map((reservationId) => ({
        reservationId,
        ownerId: ACCOUNT,
        instancesSet: items.filter((item) => item.reservationId === reservationId),
      }));
      return { reservationSet, nextToken };
    },

    DescribeInstanceAttribute({ params }) {
      const { id, userData } = existing(ec2.instances, params.required('InstanceId'));
      const values = new Map<string, unknown>([['userData', userData?.toString('base64')], ...FIXED_ATTRIBUTES]);
      const name = params.required('Attribute');
      if (!values.has(name)) throw new AwsError('UnsupportedOperation', `The sandbox has no attribute ${name}.`);
      return { instanceId: id, [name]: { value: values.get(name) } };
    },

    /** Each instance has its family's default. */
    DescribeInstanceCreditSpecifications({ params }) {
      const instances = params.list('InstanceId').map((id) => existing(ec2.instances, id));
      const instanceCreditSpecificationSet = instances.map(({ id, type }) => ({
        instanceId: id,
        cpuCredits: /^t[34]/.test(type.name) ? 'unlimited' : 'standard',
      }));
      return { instanceCreditSpecificationSet };
    },

    ModifyInstanceAttribute({ params }) {
      const instance = existing(ec2.instances, params.required('InstanceId'));
      const type = params.text('InstanceType.Value');
      if (type !== undefined) return setType(ec2, instance, type);
      const mappings = params.items('BlockDeviceMapping');
      for (const mapping of mappings) {
        const device = mapping.required('DeviceName');
        const attachment = [...instance.volumes].find((volume) => volume.attachment?.device === device)?.attachment;
        if (!attachment)
          throw new AwsError('InvalidInstanceAttributeValue', `No device is currently mapped at ${device}`);
        attachment.deleteOnTermination = mapping.flag('Ebs.DeleteOnTermination') ?? attachment.deleteOnTermination;
      }
      return mappings.length > 0 ? { return: true } : setGroups(instance, params.list('GroupId'));
    },

    ModifyInstanceMetadataOptions({ params }) {
      const { id, metadataOptions } = existing(ec2.instances, params.required('InstanceId'));
      Object.assign(metadataOptions, { httpPutResponseHopLimit: params.required('HttpPutResponseHopLimit') });
      return { instanceId: id, instanceMetadataOptions: metadataOptions };
    },

    ModifyNetworkInterfaceAttribute({ params }) {
      const id = params.required('NetworkInterfaceId');
      const instance = liveInstances(ec2).find(({ networkInterface }) => networkInterface.id === id);
      if (!instance) throw notFound(id);
      return setGroups(instance, params.list('SecurityGroupId'));
    },

    async GetConsoleOutput({ params }) {
      const { id, state } = existing(ec2.instances, params.required('InstanceId'));
      const text = state === 'pending' || state === 'terminated' ? '' : await ec2.hosts().consoleOutput(id);
      const output = Buffer.from(text).subarray(-MAX_CONSOLE_BYTES).toString('base64');
      return { instanceId: id, timestamp: isoTime(Date.now()), output: output || undefined };
    },

    DescribeImages({ params }) {
      const { items, nextToken } = pageOf(params, IMAGE_LISTING, IMAGES.map(describeImage));
      return { imagesSet: items, nextToken };
    },

    DescribeAvailabilityZones({ params }) {
      const shared = {
        regionName: REGION,
        zoneState: 'available',
        zoneType: 'availability-zone',
        optInStatus: 'opt-in-not-required',
      };
      const zones = ZONES.map((zoneName, index) => ({ ...shared, zoneName, zoneId: ZONE_IDS[index] }));
      return { availabilityZoneInfo: pageOf(params, ZONE_LISTING, zones).items };
    },
  };
}
