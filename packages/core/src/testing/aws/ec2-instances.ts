import { addressText, cidrRange } from '../../model/addresses.ts';
import { fail, type Backend } from './backend.ts';
import { addVolume, attach, detach } from './ec2-volumes.ts';
import { tagsIn } from './resources.ts';

const SECONDS_TO_CHANGE_STATE = 1;

export function instances(backend: Backend) {
  const { store, later, page } = backend;
  const { get } = store;
  let addressesGiven = 0;
  const publicAddress = () => `203.0.113.${(++addressesGiven % 250) + 1}`;

  function pass(instance, passing: string, Name: string, finish = () => undefined) {
    instance.State = { Name: passing };
    later(SECONDS_TO_CHANGE_STATE, () => {
      if (instance.State.Name !== passing) return;
      instance.State = { Name };
      finish();
    });
  }

  function launch({ NetworkInterfaces: [network], BlockDeviceMappings, ...input }, AmiLaunchIndex: number) {
    const { SubnetId, VpcId, AvailabilityZone, CidrBlock, MapPublicIpOnLaunch } = get(network.SubnetId);
    const { ImageId, RootDeviceName, BlockDeviceMappings: imageDisks } = get(input.ImageId);
    const PrivateIpAddress =
      network.PrivateIpAddress ?? addressText(cidrRange(CidrBlock).first + 100 + ++addressesGiven);
    if (store.of('i').some((other) => other.VpcId === VpcId && other.PrivateIpAddress === PrivateIpAddress))
      fail('InvalidIPAddress.InUse');
    const { InstanceType, KeyName, IamInstanceProfile, MetadataOptions, UserData } = input;
    const instance = store.add('i', {
      ...{ ImageId, InstanceType, KeyName, IamInstanceProfile, MetadataOptions, UserData, AmiLaunchIndex },
      ...{ SubnetId, VpcId, Placement: { AvailabilityZone }, PrivateIpAddress, RootDeviceName },
      PublicIpAddress: (network.AssociatePublicIpAddress ?? MapPublicIpOnLaunch) ? publicAddress() : undefined,
      SecurityGroups: network.Groups.map((id) => ({ GroupId: get(id).id })),
      InstanceLifecycle: input.InstanceMarketOptions?.MarketType,
      BlockDeviceMappings: [],
      Tags: tagsIn(input, 'instance'),
    });
    for (const { DeviceName, Ebs } of BlockDeviceMappings) {
      const Size = Ebs.VolumeSize ?? imageDisks.find((disk) => disk.DeviceName === DeviceName)?.Ebs?.VolumeSize;
      const volume = addVolume(backend, { ...Ebs, Size, AvailabilityZone }, tagsIn(input, 'volume'));
      attach(volume, instance, DeviceName, Ebs.DeleteOnTermination ?? true).State = 'attached';
    }
    pass(instance, 'pending', 'running');
    return instance;
  }

  function release(instance) {
    for (const { Ebs } of instance.BlockDeviceMappings) {
      if (!store.all.has(Ebs.VolumeId)) continue;
      detach(get(Ebs.VolumeId), instance);
      if (Ebs.DeleteOnTermination) store.all.delete(Ebs.VolumeId);
    }
    for (const address of store.of('eipalloc').filter(({ InstanceId }) => InstanceId === instance.id))
      Object.assign(address, { InstanceId: undefined, AssociationId: undefined });
    for (const field of ['SubnetId', 'VpcId', 'PrivateIpAddress', 'PublicIpAddress', 'IamInstanceProfile'])
      instance[field] = undefined;
    instance.SecurityGroups = [];
  }

  const inState = (ids: string[], ...states: string[]) =>
    ids.map(get).map((one) => (states.includes(one.State.Name) ? one : fail('IncorrectInstanceState')));
  const setProfile = (id: string, { IamInstanceProfile }) => void Object.assign(get(id), { IamInstanceProfile });

  return {
    RunInstances: (input) => ({ Instances: Array.from({ length: input.MaxCount }, (_, at) => launch(input, at)) }),
    DescribeInstances(input) {
      const reservations = store.matching('i', input.Filters, input.InstanceIds).map((one) => ({ Instances: [one] }));
      return page(input, 'Reservations', reservations);
    },
    TerminateInstances({ InstanceIds }) {
      for (const instance of InstanceIds.map(get).filter(({ State }) => State.Name !== 'terminated'))
        pass(instance, 'shutting-down', 'terminated', () => release(instance));
    },
    RebootInstances: ({ InstanceIds }) => ({ Instances: InstanceIds.map((id) => store.get(id).id) }),
    StopInstances({ InstanceIds }) {
      for (const instance of inState(InstanceIds, 'running')) pass(instance, 'stopping', 'stopped');
    },
    StartInstances({ InstanceIds }) {
      for (const instance of inState(InstanceIds, 'stopped'))
        pass(instance, 'pending', 'running', () => (instance.PublicIpAddress &&= publicAddress()));
    },
    GetConsoleOutput: ({ InstanceId }) => ({ Output: Buffer.from(get(InstanceId).console ?? '').toString('base64') }),
    ModifyInstanceAttribute({ InstanceId, Groups, InstanceType }) {
      if (InstanceType) return void (inState([InstanceId], 'stopped')[0].InstanceType = InstanceType.Value);
      get(InstanceId).SecurityGroups = Groups.map((GroupId: string) => ({ GroupId }));
    },
    ModifyInstanceMetadataOptions({ InstanceId, ...options }) {
      get(InstanceId).MetadataOptions = { ...get(InstanceId).MetadataOptions, ...options };
    },
    DescribeIamInstanceProfileAssociations: ({ Filters }) => ({
      IamInstanceProfileAssociations: store
        .matching('i', Filters)
        .filter(({ IamInstanceProfile }) => IamInstanceProfile)
        .map(({ id, IamInstanceProfile }) => ({ AssociationId: id, IamInstanceProfile, State: 'associated' })),
    }),
    AssociateIamInstanceProfile: (input) => setProfile(input.InstanceId, input),
    ReplaceIamInstanceProfileAssociation: (input) => setProfile(input.AssociationId, input),
  };
}
