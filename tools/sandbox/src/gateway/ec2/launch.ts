import { AwsError } from '../aws-error.ts';
import type { Params } from '../params.ts';
import { claimAddress, freeAddresses, newPublicIp } from './addresses.ts';
import { clientTokens } from './client-tokens.ts';
import { describeReservation } from './descriptions.ts';
import { launchNeeds, launchRequest, type LaunchRequest } from './launch-request.ts';
import { boot } from './lifecycle.ts';
import { liveInstances, newId, type Actions, type Ec2, type Instance, type Volume } from './model.ts';
import { otherInterfaces } from './network-listings.ts';
import { tagsAtCreation } from './tags.ts';

function addressesFor(ec2: Ec2, request: LaunchRequest, others: readonly string[]): string[] {
  const { subnet, least, most, privateIp } = request;
  const [zone, { type }] = [subnet.availabilityZone, request.shared];
  if (!type.zones.includes(zone)) {
    throw new AwsError('Unsupported', `Your requested instance type (${type.name}) is not supported in ${zone}.`);
  }
  const granted = ec2.faults.hasCapacity(type.name, zone) ? ec2.faults.grant(most) : 0;
  if (granted < least) {
    const message = `We currently do not have sufficient ${type.name} capacity in the Availability Zone you requested (${zone}).`;
    throw new AwsError('InsufficientInstanceCapacity', message, 500);
  }
  const inSubnet = ({ subnetId }: Instance) => subnetId === subnet.subnetId;
  const taken = new Set([
    ...others,
    ...[...ec2.loadBalancers.values()].flatMap(({ vpcId, privateIp }) => (vpcId === subnet.vpcId ? privateIp : [])),
    ...liveInstances(ec2)
      .filter(inSubnet)
      .map((instance) => instance.privateIp),
  ]);
  if (privateIp) return [claimAddress(subnet, taken, privateIp)];
  const addresses = freeAddresses(subnet, taken, granted, [...ec2.instances.values()].filter(inSubnet).length);
  if (addresses.length < least) {
    throw new AwsError(
      'InsufficientFreeAddressesInSubnet',
      `There are not enough free addresses in subnet '${subnet.subnetId}'.`,
    );
  }
  return addresses;
}

function launch(ec2: Ec2, params: Params, request: LaunchRequest, addresses: readonly string[]): Instance[] {
  const { subnetId, vpcId, availabilityZone: zone } = request.subnet;
  const [reservationId, now] = [newId('r'), Date.now()];
  return addresses.map((privateIp, launchIndex) => {
    const instance: Instance = {
      ...request.shared,
      ...{ reservationId, launchIndex, zone, vpcId, subnetId, privateIp },
      id: newId('i'),
      profileAssociationId: newId('iip-assoc'),
      clientToken: params.text('ClientToken'),
      networkInterface: { id: newId('eni'), tags: tagsAtCreation(params, 'network-interface') },
      publicIp: request.shared.getsPublicIp ? newPublicIp() : undefined,
      volumes: new Set(),
      state: 'pending',
      startedAt: now,
      tags: tagsAtCreation(params, 'instance'),
    };
    for (const [index, { device, deleteOnTermination, ...wanted }] of request.mappings.entries()) {
      const volume: Volume = {
        ...wanted,
        id: newId('vol'),
        zone,
        createdAt: now,
        root: index === 0,
        modifications: [],
        state: 'in-use',
        attachment: { instance, device, deleteOnTermination, time: now, status: 'attaching' },
        tags: tagsAtCreation(params, 'volume'),
      };
      ec2.volumes.set(volume.id, volume);
      instance.volumes.add(volume);
    }
    ec2.instances.set(instance.id, instance);
    boot(ec2, instance);
    return instance;
  });
}

export function launchActions(ec2: Ec2): Actions {
  const once = clientTokens<Instance[]>();
  return {
    async RunInstances({ params, authorize }) {
      const request = await launchRequest(ec2, params);
      await authorize(() => launchNeeds(ec2, params, request));
      const others = (await otherInterfaces(ec2))
        .filter(({ subnetId }) => subnetId === request.subnet.subnetId)
        .map(({ privateIpAddress }) => privateIpAddress);
      // A token's scope is the zone: the same one in another zone launches again.
      const instances = once(params, request.subnet.availabilityZone, () =>
        launch(ec2, params, request, addressesFor(ec2, request, others)),
      );
      if (instances.some(({ state }) => state === 'terminated')) {
        throw new AwsError(
          'IdempotentInstanceTerminated',
          'The client token is associated with a terminated instance.',
        );
      }
      return describeReservation(instances);
    },
  };
}
