import { explained, matching } from '../../model/fields/scalars.ts';

export const datacenterName = matching(
  /^\w[\w.-]{0,62}$/,
  'the name of a datacenter',
  'Use letters, digits, _, - and dots.',
);

/** Namespace names are stricter than Nomad's own, as they are also part of the names of Consul roles. */
export const namespaceName = matching(
  /^(?!constructor$)[a-z0-9][a-z0-9-]{0,62}$/,
  'the name of a namespace',
  'Use up to 63 lower-case letters, digits and hyphens.',
);

export const poolName = matching(
  /^(?!constructor$)[A-Za-z0-9][\w-]{0,127}$/,
  'the name of a node pool',
  'Use letters, digits, _ and -.',
).refine((name) => name !== 'all', explained('is the pool that Nomad keeps for all nodes', 'Choose another name.'));

/** The pattern for the `ClientStatus` of an allocation that is on its client, starting or running. */
export const LIVE_STATUS = 'pending|running';
