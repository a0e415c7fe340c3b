import type { KeptResource } from '../model/operations.ts';
import type { Imported } from '../model/release.ts';
import type { ClusterNetworkContext, NetworkContext } from './network-context.ts';

export type SoftwareResourceContext<J extends NetworkContext = ClusterNetworkContext> = J & {
  readonly operationId: string;
  /** Gives the ids of the released clusters that had this one's name. */
  readonly releasedIds: () => Promise<string[]>;
};

/**
 * One sort of AWS resource that software can ask for. What is wanted is recorded before any hook runs, and each hook
 * must find what an earlier, interrupted run has made from that and the owner alone.
 */
export interface ResourceKind<Wanted> {
  /** Before the network and the roles. What it returns, such as an ARN, becomes `pins.resources[key].id`. */
  prepare?(context: SoftwareResourceContext, wanted: Wanted): Promise<string | undefined>;
  /** Once the network stands and the nodes have their addresses, and again in each round. */
  connect?(context: SoftwareResourceContext, wanted: Wanted): Promise<void>;
  /** When the file no longer asks for it, and on delete before the network goes. Returns what it leaves in place. */
  remove(context: SoftwareResourceContext<NetworkContext>, wanted: Wanted): Promise<KeptResource[]>;
  /** On release: describes to Terraform what the other hooks have made. */
  imports(context: SoftwareResourceContext, wanted: Wanted): Promise<Imported[]>;
}
