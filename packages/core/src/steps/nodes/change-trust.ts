import { required } from '../../errors.ts';
import type { RootSecrets } from '../../state/secrets/secret-store.ts';
import { spreadTrust } from './certificates.ts';
import type { NodeContext } from './context.ts';

/** Stores a change to the cluster's CAs, and then brings it to the nodes. */
export async function changeTrust(context: NodeContext, change: (root: RootSecrets) => RootSecrets): Promise<void> {
  const { progress, secrets, owner } = context;
  await progress.once('stored', async () =>
    secrets.replace(owner, change(required(await secrets.get(owner), secrets.nameOf(owner)))),
  );
  await spreadTrust(context);
}
