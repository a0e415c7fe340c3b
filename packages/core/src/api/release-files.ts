import { required } from '../errors.ts';
import { receiptFor } from '../model/release.ts';
import { terraformFiles } from '../resources/terraform/hcl.ts';
import type { Settings } from '../settings.ts';
import { softwareIn } from '../software/registry.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { currentState, type StateDeps } from '../state/liveness.ts';
import { deriveSecrets } from '../state/secrets/derive.ts';
import type { SecretStore } from '../state/secrets/secret-store.ts';
import type { ApiRequest, ReleaseView } from './contract.ts';
import { loadCluster } from './load-cluster.ts';
import { operatorCredentials } from './operator-credentials.ts';
import { Refusal } from './problems.ts';
import { releaseNotes } from './release-notes.ts';
import { nameIn } from './request.ts';

interface Deps extends StateDeps {
  readonly settings: Settings;
  readonly secrets: SecretStore;
}

const asJson = (data: unknown): string => `${JSON.stringify(data, null, 2)}\n`;

/** Gives all that the cluster's next owner needs, but only while its release waits for the receipt. */
export async function showRelease(deps: Deps, request: ApiRequest): Promise<ReleaseView> {
  const { store, settings, secrets } = deps;
  const [name, id = ''] = [nameIn(request), request.query.operation];
  const stored = /^[\w-]{1,80}$/.test(id) ? (await store.operation(name, id))?.data : undefined;
  if (stored?.kind !== 'release') {
    const hint = 'Start one, and pass its id as operation.';
    throw new Refusal(404, 'OPERATION_NOT_FOUND', `Cluster ${name} has no such release.`, hint);
  }
  const held = (await store.cluster(name))?.data;
  if (held?.lock !== id || held.state === 'releasing' || (await currentState(deps, stored)).state !== 'running')
    return { stage: 'over' };
  const listing = await store.listing(held.id);
  if (listing?.operation !== id) return { stage: 'listing' };

  const { record, cluster, inventory } = await loadCluster(deps, name);
  const owner = ownerOf(settings, record);
  const [root, issued] = [required(await secrets.get(owner), "the cluster's secrets"), await secrets.issued(owner)];
  const derived = deriveSecrets(root, undefined, record);
  const { caCertificate } = derived;
  const ofSoftware = softwareIn(cluster.spec).flatMap(({ joining, access }) => [
    ...Object.values(joining?.secretsForGuests(cluster.spec, derived, root.authority, issued) ?? {})
      .filter((file) => file.name.endsWith('-gossip-key'))
      .map((file) => [file.name, `${file.content}\n`] as const),
    ...Object.entries(access.handover?.files?.(issued) ?? {}),
  ]);
  const terraform = Object.entries(terraformFiles(settings.region, listing.resources));
  return {
    stage: 'ready',
    receipt: receiptFor(listing),
    resources: listing.resources.length,
    credentials: operatorCredentials(cluster, derived, issued),
    files: {
      'ca.pem': caCertificate,
      'ca-key.pem': root.authority.privateKey,
      ...Object.fromEntries(ofSoftware),
      'cluster.json': asJson(cluster.spec),
      'drover-secrets.json': asJson({ root, issued }),
      ...Object.fromEntries(terraform.map(([file, content]) => [`terraform/${file}`, content])),
    },
    notes: releaseNotes(settings, { record, cluster, nodes: inventory.nodes, caCertificate, listing }),
  };
}
