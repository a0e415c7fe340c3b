import type { PrivateZone } from './hosts.ts';

/** What a VPC's resolver answers, or undefined for a name that does not exist. */
export function addressesOf(zones: readonly PrivateZone[], name: string): readonly string[] | undefined {
  const wanted = `${name.toLowerCase()}.`;
  // The most specific zone answers, even if it lacks the name.
  const [zone] = zones
    .filter((one) => `.${wanted}`.endsWith(`.${one.name}`))
    .sort((a, b) => b.name.length - a.name.length);
  const labels = wanted.split('.');
  const wildcards = labels.map((_, index) => ['\\052', ...labels.slice(index + 1)].join('.'));
  return [wanted, ...wildcards].map((one) => zone?.addresses[one]).find(Boolean);
}
