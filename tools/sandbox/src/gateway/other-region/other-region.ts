import { required } from '@drover/core';
import { OTHER_REGION } from '../account.ts';
import type { Backend } from '../backend.ts';
import type { Ec2 } from '../ec2/model.ts';
import type { Guard } from '../iam/guard.ts';
import { claimOf } from '../signature.ts';
import type { ServiceHandler } from '../types.ts';
import { multiRegionKeys } from './keys.ts';
import { snapshotsThere } from './snapshots.ts';

/**
 * Adds a stand-in for a second region, which holds copies of snapshots and replicas of keys. No host can run there, so
 * the function that this returns fails over the other way round: what is there takes the place of what is here.
 */
export function addOtherRegion(
  services: Map<string, ServiceHandler>,
  ec2: Ec2,
  deps: { backend: Backend; guard: Guard },
): () => Promise<void> {
  const byRegion = (name: string, here: ServiceHandler, there: ServiceHandler): unknown =>
    services.set(name, (request) => (claimOf(request).scope[1] === OTHER_REGION ? there : here)(request));
  const snapshots: Ec2['snapshots'] = new Map();
  const keys = multiRegionKeys(required(services.get('kms'), 'KMS'), { ...deps, keys: ec2.keys });
  byRegion('ec2', required(services.get('ec2'), 'EC2'), snapshotsThere(ec2, snapshots, deps.guard));
  byRegion('kms', keys.here, keys.there);

  return async () => {
    ec2.snapshots.clear();
    for (const [id, snapshot] of snapshots) ec2.snapshots.set(id, snapshot);
    snapshots.clear();
    await keys.failOver();
  };
}
