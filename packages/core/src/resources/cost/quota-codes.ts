export interface Quota {
  readonly service: 'ec2' | 'ebs' | 'vpc' | 'iam' | 'elasticloadbalancing';
  readonly code: string;
  /** What is counted. */
  readonly what: string;
  /** How many of those one of the quota's units holds. */
  readonly scale?: number;
}

/** By an instance type's first letters. The first match holds. */
const FAMILIES: readonly (readonly [RegExp, name: string, onDemand: string, spot?: string])[] = [
  [/^inf/, 'Inf', 'L-1945791B', 'L-B5D1601B'],
  [/^trn/, 'Trn', 'L-2C3B7624', 'L-6B0D517C'],
  [/^dl/, 'DL', 'L-6E869C2A', 'L-85EED4F7'],
  [/^hpc/, 'HPC', 'L-F7808C92'],
  [/^u/, 'High Memory', 'L-43DA4232'],
  [/^(g|vt)/, 'G and VT', 'L-DB2E81BA', 'L-3819A6DF'],
  [/^p/, 'P', 'L-417A185B', 'L-7212CCBC'],
  [/^f/, 'F', 'L-74FC7D96', 'L-88CF9481'],
  [/^x/, 'X', 'L-7295265B', 'L-E3A00192'],
  [/^(?!mac)[acdhimrtz]/, 'standard', 'L-1216C47A', 'L-34B43A08'],
];

export function vcpuQuota(instanceType: string, spot: boolean): Quota | undefined {
  const [, name, ...codes] = FAMILIES.find(([pattern]) => pattern.test(instanceType)) ?? [];
  const code = codes[Number(spot)];
  return code === undefined
    ? undefined
    : { service: 'ec2', code, what: `vCPUs of ${name} ${spot ? 'spot' : 'on-demand'} instances` };
}

const VOLUMES: Readonly<Record<string, readonly [storage: string, iops?: string] | undefined>> = {
  gp3: ['L-7A658B76'],
  gp2: ['L-D18FCD1D'],
  io1: ['L-FD252861', 'L-B3A130E6'],
  io2: ['L-09BD8365', 'L-8D977E7E'],
  st1: ['L-82ACEF56'],
  sc1: ['L-17AF77E8'],
  standard: ['L-9CF3C2EB'],
};

export function volumeQuotas(type: string): { storage?: Quota; iops?: Quota } {
  const [storage, iops] = VOLUMES[type] ?? [];
  return {
    ...(storage && { storage: { service: 'ebs', code: storage, what: `GiB of ${type} volumes`, scale: 1024 } }),
    ...(iops && { iops: { service: 'ebs', code: iops, what: `IOPS of ${type} volumes` } }),
  };
}

export const ELASTIC_IPS: Quota = { service: 'ec2', code: 'L-0263D0A3', what: 'Elastic IP addresses' };
export const VPCS: Quota = { service: 'vpc', code: 'L-F678F1CE', what: 'VPCs' };
export const GROUPS_PER_INTERFACE: Quota = {
  service: 'vpc',
  code: 'L-2AFB9258',
  what: 'security groups on an interface',
};
export const BALANCERS: Quota = { service: 'elasticloadbalancing', code: 'L-69A177A2', what: 'network load balancers' };
/** This quota is for each zone, but holds for the whole of a balancer that crosses zones. */
export const TARGETS: Quota = {
  service: 'elasticloadbalancing',
  code: 'L-B211E961',
  what: 'targets on one load balancer',
};
export const POLICIES_PER_ROLE: Quota = { service: 'iam', code: 'L-0DA4ABF3', what: 'managed policies on a role' };
