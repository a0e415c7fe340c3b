import { REGION } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import type { Params } from '../params.ts';
import { newPublicIp } from './addresses.ts';
import { describeState } from './descriptions.ts';
import { existing } from './ids.ts';
import { createDisk, type Actions, type Ec2, type Instance, type InstanceState } from './model.ts';
import { deleteVolume, release } from './volumes.ts';

const MAX_IDS = 1000;

async function becomeRunning(ec2: Ec2, instance: Instance): Promise<void> {
  await ec2.background.wait(ec2.latency.instanceRunning - (Date.now() - instance.startedAt) / 1000);
  for (const { attachment } of instance.volumes) if (attachment?.status === 'attaching') attachment.status = 'attached';
  if (instance.state === 'pending') instance.state = 'running';
}

function terminate(ec2: Ec2, instance: Instance, code: string, message: string): void {
  instance.state = 'shutting-down';
  instance.stateReason = { code, message: `${code}: ${message}` };
  ec2.background.run(instance.id, async () => {
    await ec2.background.wait(ec2.latency.instanceRunning);
    try {
      await ec2.hosts().terminate(instance.id);
    } finally {
      for (const volume of instance.volumes) {
        const doomed = volume.attachment?.deleteOnTermination;
        release(volume);
        if (doomed) deleteVolume(ec2, volume);
      }
      Object.assign(instance, { state: 'terminated', publicIp: undefined, elasticIp: undefined });
    }
    await ec2.syncNetwork();
    ec2.onStateChange?.(instance.id, instance.state);
  });
}

/** A host that cannot be launched ends as on EC2: terminated, with the reason. */
export function boot(ec2: Ec2, instance: Instance): void {
  const { id: instanceId, zone, vpcId, privateIp, userData, profile } = instance;
  const volumes = [...instance.volumes].filter((volume) => !volume.root);
  const root = [...instance.volumes].find((volume) => volume.root);
  ec2.background.run(instanceId, async () => {
    try {
      for (const volume of volumes) await createDisk(ec2, volume);
      await ec2.syncNetwork();
      await ec2.hosts().launch({
        ...{ instanceId, zone, vpcId, privateIp, userData },
        image: instance.image.host,
        bus: instance.type.bus,
        region: REGION,
        root: root && { volumeId: root.id, sizeGiB: root.shape.size },
        disks: volumes.map(({ id, attachment }) => ({ volumeId: id, device: attachment?.device ?? '' })),
        credentials: profile?.roleArn ? ec2.keyring.credentialsFor(profile.roleArn) : undefined,
      });
    } catch (error) {
      terminate(ec2, instance, 'Server.InternalError', String(error));
      throw error;
    }
    await becomeRunning(ec2, instance);
  });
}

function stop(ec2: Ec2, instance: Instance): void {
  instance.state = 'stopping';
  ec2.background.run(instance.id, async () => {
    await ec2.background.wait(ec2.latency.instanceRunning);
    await ec2.hosts().stop(instance.id);
    if (!instance.elasticIp) instance.publicIp = undefined;
    if (instance.state === 'stopping') instance.state = 'stopped';
    ec2.onStateChange?.(instance.id, instance.state);
  });
}

function start(ec2: Ec2, instance: Instance): void {
  const { type, zone } = instance;
  if (!type.zones.includes(zone)) throw new AwsError('Unsupported', 'The requested configuration is not supported.');
  if (!ec2.faults.hasCapacity(type.name, zone))
    throw new AwsError('InsufficientInstanceCapacity', 'Insufficient capacity.', 500);
  instance.state = 'pending';
  instance.startedAt = Date.now();
  if (instance.getsPublicIp) instance.publicIp ??= newPublicIp();
  ec2.background.run(instance.id, async () => {
    await ec2.syncNetwork();
    await ec2.hosts().start(instance.id);
    await becomeRunning(ec2, instance);
  });
}

export function lifecycleActions(ec2: Ec2): Actions {
  /** One wrong id or state fails the whole call. Instances in a `done` state are left as they are. */
  function change(params: Params, from: InstanceState[], done: InstanceState[], act: (instance: Instance) => void) {
    const instances = params.list('InstanceId').map((id) => existing(ec2.instances, id));
    if (instances.length === 0 || instances.length > MAX_IDS) {
      throw new AwsError('InvalidParameterCombination', `The call takes from 1 to ${MAX_IDS} instances`);
    }
    const unfit = instances.find(({ state }) => !from.includes(state) && !done.includes(state));
    if (unfit) throw new AwsError('IncorrectInstanceState', `The instance '${unfit.id}' is ${unfit.state}.`);
    const instancesSet = instances.map((instance) => {
      const previousState = describeState(instance.state);
      if (from.includes(instance.state)) act(instance);
      return { instanceId: instance.id, previousState, currentState: describeState(instance.state) };
    });
    return { instancesSet };
  }

  return {
    TerminateInstances: ({ params }) =>
      change(params, ['pending', 'running', 'stopping', 'stopped'], ['shutting-down', 'terminated'], (instance) =>
        terminate(ec2, instance, 'Client.UserInitiatedShutdown', 'User initiated shutdown'),
      ),
    StopInstances: ({ params }) =>
      change(params, ['running'], ['stopping', 'stopped'], (instance) => stop(ec2, instance)),
    StartInstances: ({ params }) =>
      change(params, ['stopped'], ['pending', 'running'], (instance) => start(ec2, instance)),
    RebootInstances({ params }) {
      change(params, ['running'], ['terminated'], ({ id }) => ec2.background.run(id, () => ec2.hosts().reboot(id)));
      return { return: true };
    },
  };
}
