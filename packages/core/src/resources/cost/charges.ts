import { balancersOf } from '../../plan/listeners.ts';
import type { CostAws } from './deadline.ts';
import { disksOf, natGatewaysOf, publicAddressesOf, type Disks, type Layout } from './footprint.ts';
import type { Meter } from './price-list.ts';

export interface Charge {
  readonly item: string;
  readonly quantity: number;
  readonly meter: Meter;
  /** How many of the meter's units one of the quantity uses in a month. */
  readonly units: number;
}

/** As in AWS's own calculator. */
const HOURS_A_MONTH = 730;

/** What the price list calls a volume type's storage, where that is not `.<type>`. */
const STORAGE_SUFFIX: Readonly<Record<string, string | undefined>> = { standard: '', io1: '.piops' };

const hourly = (item: string, quantity: number, meter: Omit<Meter, 'unit'>): Charge => ({
  item,
  quantity,
  meter: { ...meter, unit: /^(hrs|hours?)$/i },
  units: HOURS_A_MONTH,
});

function instanceCharges({ spec }: Layout): Charge[] {
  return Object.values(spec.groups).map(({ instanceType: [instanceType = ''], spot, count }) =>
    hourly(`${instanceType} ${spot ? 'spot ' : ''}instances`, count, {
      service: 'AmazonEC2',
      attributes: { instanceType, operation: 'RunInstances', tenancy: 'Shared', capacitystatus: 'Used' },
      usageType: `BoxUsage:${instanceType}`,
    }),
  );
}

function diskCharges({ type, size, iops = 0, throughput = 0, count }: Disks): Charge[] {
  const charge = (item: string, each: number, usage: string, unit: RegExp, units = 1): Charge => ({
    item: `${type} ${item}`,
    quantity: Math.max(each, 0) * count,
    meter: { service: 'AmazonEC2', attributes: { volumeApiName: type }, usageType: `EBS:Volume${usage}`, unit },
    units,
  });
  const iopsBetween = (from: number, to: number, suffix: string): Charge =>
    charge(from > 0 ? `IOPS above ${from}` : 'IOPS', Math.min(iops, to) - from, `P-IOPS.${suffix}`, /^iops-mo/i);
  const performance: Record<string, Charge[] | undefined> = {
    gp3: [
      iopsBetween(3_000, Infinity, 'gp3'),
      charge('MiB/s above 125', throughput - 125, 'P-Throughput.gp3', /^gibps-mo/i, 1 / 1024),
    ],
    io1: [iopsBetween(0, Infinity, 'piops')],
    io2: [
      iopsBetween(0, 32_000, 'io2'),
      iopsBetween(32_000, 64_000, 'io2.tier2'),
      iopsBetween(64_000, Infinity, 'io2.tier3'),
    ],
  };
  return [charge('GiB', size, `Usage${STORAGE_SUFFIX[type] ?? `.${type}`}`, /^gb-mo/i), ...(performance[type] ?? [])];
}

/** What a cluster is billed for however little it is used. */
export async function chargesOf(aws: CostAws, layout: Layout): Promise<Charge[]> {
  const [disks, addresses] = await Promise.all([disksOf(aws, layout), publicAddressesOf(aws, layout)]);
  return [
    ...instanceCharges(layout),
    ...disks.flatMap(diskCharges),
    hourly('public IPv4 addresses', addresses, {
      service: 'AmazonVPC',
      attributes: { group: 'VPCPublicIPv4Address' },
      usageType: 'PublicIPv4:InUseAddress',
    }),
    hourly('network load balancers', balancersOf(layout.spec).length, {
      service: 'AWSELB',
      attributes: { productFamily: 'Load Balancer-Network' },
      usageType: 'LoadBalancerUsage',
    }),
    hourly('NAT gateways', natGatewaysOf(layout), {
      service: 'AmazonEC2',
      attributes: { productFamily: 'NAT Gateway' },
      usageType: 'NatGateway-Hours',
    }),
  ].filter(({ quantity }) => quantity > 0);
}
