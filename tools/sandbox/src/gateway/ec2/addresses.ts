import { randomInt } from 'node:crypto';
import { AwsError } from '../aws-error.ts';
import { rangeOf, toAddress, toNumber } from './cidr.ts';
import { existing, notFound } from './ids.ts';
import { liveInstances, newId, type Actions, type Ec2, type Instance } from './model.ts';
import { wayOut } from './reachability.ts';
import type { Described } from './topology.ts';

/** AWS keeps the first four addresses of a subnet, and the last. */
const RESERVED = 4;
/** Set aside for benchmarks, so that a made-up public address is nobody's. */
const PUBLIC_RANGE = rangeOf('198.18.0.0/15');

export const newPublicIp = (): string => toAddress(PUBLIC_RANGE.first + randomInt(PUBLIC_RANGE.size));

export function claimAddress(subnet: Described<'subnet'>, taken: ReadonlySet<string>, address: string): string {
  const { first, size } = rangeOf(subnet.cidrBlock);
  const offset = toNumber(address) - first;
  if (!(offset >= RESERVED && offset < size - 1)) {
    throw new AwsError('InvalidParameterValue', `Address ${address} is not in the usable range of ${subnet.cidrBlock}`);
  }
  if (taken.has(address)) throw new AwsError('InvalidIPAddress.InUse', `Address ${address} is in use.`);
  return address;
}

/** Up to `count` free addresses. They start mid-subnet, clear of the low ones that people choose for themselves. */
export function freeAddresses(
  subnet: Described<'subnet'>,
  taken: ReadonlySet<string>,
  count: number,
  skip: number,
): string[] {
  const { first, size } = rangeOf(subnet.cidrBlock);
  const usable = size - RESERVED - 1;
  const found: string[] = [];
  for (let step = 0; step < usable && found.length < count; step++) {
    const address = toAddress(first + RESERVED + ((size / 2 + skip + step) % usable));
    if (!taken.has(address)) found.push(address);
  }
  return found;
}

function disassociate(instance: Instance): void {
  instance.elasticIp = undefined;
  instance.publicIp = instance.getsPublicIp && instance.state === 'running' ? newPublicIp() : undefined;
}

export async function natHolding(ec2: Ec2, allocationId: string): Promise<Described<'natgateway'> | undefined> {
  return (await ec2.topology.list('natgateway')).find(
    (nat) => nat.state !== 'deleted' && nat.natGatewayAddressSet?.some((entry) => entry.allocationId === allocationId),
  );
}

export const instanceHolding = (ec2: Ec2, allocationId: string): Instance | undefined =>
  liveInstances(ec2).find(({ elasticIp }) => elasticIp?.allocationId === allocationId);

export const elasticIpActions = (ec2: Ec2): Actions => ({
  async AssociateAddress({ params }) {
    const allocationId = params.required('AllocationId');
    const address = (await ec2.topology.list('elastic-ip')).find((entry) => entry.allocationId === allocationId);
    if (!address) throw notFound(allocationId);
    const instance =
      liveInstances(ec2).find(({ networkInterface }) => networkInterface.id === params.text('NetworkInterfaceId')) ??
      existing(ec2.instances, params.required('InstanceId'));
    if (instance.state !== 'running' && instance.state !== 'stopped') {
      throw new AwsError(
        'IncorrectInstanceState',
        `The instance '${instance.id}' is not in a valid state for this operation.`,
      );
    }
    if (!(await wayOut(ec2.topology)).hasGateway(instance.vpcId)) {
      throw new AwsError('Gateway.NotAttached', `Network ${instance.vpcId} is not attached to any internet gateway`);
    }
    const nat = await natHolding(ec2, allocationId);
    const holder = instanceHolding(ec2, allocationId);
    if (nat || (holder && holder !== instance && params.flag('AllowReassociation') === false)) {
      throw new AwsError('Resource.AlreadyAssociated', `resource ${allocationId} is already associated`);
    }
    if (holder !== instance) {
      if (holder) disassociate(holder);
      instance.elasticIp = { allocationId, associationId: newId('eipassoc') };
      instance.publicIp = address.publicIp;
    }
    await ec2.syncNetwork();
    return { return: true, associationId: instance.elasticIp?.associationId };
  },

  /** No address has a reverse DNS record. */
  DescribeAddressesAttribute: () => ({ addressSet: [] }),

  async DisassociateAddress({ params }) {
    const id = params.required('AssociationId');
    const holder = liveInstances(ec2).find(({ elasticIp }) => elasticIp?.associationId === id);
    if (!holder) throw new AwsError('InvalidAssociationID.NotFound', `The association ID '${id}' does not exist`);
    disassociate(holder);
    await ec2.syncNetwork();
    return { return: true };
  },
});
