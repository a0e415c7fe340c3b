import type { Mutant } from './rig/loading.ts';

/** Builds with a guard taken out. Each must fail in `seed`'s run, with a message that has `caught`. */
export const MUTANTS: Record<string, Mutant & { seed: string; caught: string }> = {
  'no-client-token': {
    file: 'steps/machines/launch-request.ts',
    from: 'ClientToken: token,',
    to: '',
    seed: 'machines/dies-after/all/create-0-launch-instances',
    caught: 'No orphan volume',
  },
  'no-snapshot-lookup': {
    file: 'steps/snapshot-volumes.ts',
    from: 'found.get(volumeId) ?? ',
    to: '',
    seed: 'upkeep-volumes/dies-after/all/backup-0-snapshot-volumes',
    caught: 'No orphan or twin snapshot',
  },
  'no-data-restored': {
    file: 'steps/machines/launch-request.ts',
    from: ', SnapshotId: record.snapshot',
    to: '',
    seed: 'upkeep-volumes/none/1',
    caught: 'In restore-volume',
  },
  'no-record-check': {
    file: 'steps/nodes/mounts.ts',
    from: ' && !volume.formatted',
    to: '',
    seed: 'machines/none/1',
    caught: 'told to format',
  },
  'no-drain': {
    file: 'resources/elb/withdraw.ts',
    from: 'left.length === 0 ||',
    to: 'true ||',
    seed: 'exposed/none/1',
    caught: 'before they had drained',
  },
  // The model of the check that disks.sh makes on the node.
  'no-signature-check': {
    file: 'hosts/simulated/disk-actions.ts',
    from: 'disk.filesystem ??=',
    to: 'disk.filesystem =',
    seed: 'machines/dies-after/all/create-0-enroll-nodes',
    caught: 'was formatted 2 times',
  },
};
