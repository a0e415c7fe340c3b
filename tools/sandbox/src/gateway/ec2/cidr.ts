import { isIPv4 } from 'node:net';

export const toNumber = (address: string): number =>
  isIPv4(address) ? address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0) : NaN;

export const toAddress = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');

export function rangeOf(cidr: string): { first: number; size: number } {
  const [address = '', bits = '32'] = cidr.split('/');
  const size = 2 ** (32 - Number(bits));
  return { first: Math.floor(toNumber(address) / size) * size, size };
}

export function contains(cidr: string, address: string): boolean {
  const { first, size } = rangeOf(cidr);
  return toNumber(address) >= first && toNumber(address) < first + size;
}
