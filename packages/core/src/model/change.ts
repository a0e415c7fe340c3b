import type { FieldChange } from './review.ts';

/** What the user may have to allow, by the name of the CLI's flag. `parameter` is its name in the API. */
export const CONSENTS = {
  'allow-replace': {
    parameter: 'allowReplace',
    help: 'allow replacing a node with no roles, which loses its root disk',
    harm: 'loses the root disk of',
  },
  'allow-remove': {
    parameter: 'allowRemove',
    help: 'allow removing a node with no roles, or a blank disk in the place of one with data',
    harm: 'removes, with its root disk,',
  },
  'allow-downtime': {
    parameter: 'allowDowntime',
    help: 'allow stopping a lone server, or a machine for a new type',
    harm: 'stops the only server,',
  },
  'delete-volumes': {
    parameter: 'deleteVolumes',
    help: 'allow the loss of data that the plan marks',
    harm: 'loses the data of',
  },
} as const;

export type Consent = keyof typeof CONSENTS;

export const ALL_CONSENTS = Object.keys(CONSENTS) as Consent[];

export interface Change {
  readonly action: 'create' | 'update' | 'restart' | 'replace' | 'remove';
  /** What sort of thing changes: cluster, network, node, volume, job and so on. */
  readonly kind: string;
  readonly name: string;
  readonly reason: string;
  /** The edits to the file that cause it. Only the plan of an apply has them. */
  readonly fields?: readonly FieldChange[];
  readonly losesData?: boolean;
  readonly needs?: readonly Consent[];
  /** The group that loses this node along with all its others, which `deletionProtection` forbids. */
  readonly emptiesGroup?: string;
}
