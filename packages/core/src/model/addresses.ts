export const addressNumber = (address: string): number =>
  address.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0);

export const addressText = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');

/** The first and last address of a well-formed IPv4 block. */
export function cidrRange(cidr: string): { first: number; last: number; prefix: number } {
  const [address = '', bits] = cidr.split('/');
  const prefix = Number(bits);
  const size = 2 ** (32 - prefix);
  const first = Math.floor(addressNumber(address) / size) * size;
  return { first, last: first + size - 1, prefix };
}

export function overlap(a: string, b: string): boolean {
  const [one, other] = [cidrRange(a), cidrRange(b)];
  return one.first <= other.last && other.first <= one.last;
}
