import type { Ec2 } from '../aws/ec2.ts';
import type { EventBridge } from '../aws/eventbridge.ts';
import type { Aws } from '../aws/services.ts';
import type { WatchedEvent } from '../model/ec2-events.ts';
import type { ClusterRecord } from '../model/records.ts';
import { demandRuleName } from '../model/scaling.ts';
import { mapConcurrently, together } from '../model/together.ts';
import { removeBackup } from '../resources/ec2/backup-removal.ts';
import type { Runtime } from '../runtime.ts';
import { listBackups, type BackupRecord } from '../state/backups/catalog.ts';
import { expiredBackups } from '../state/backups/expiry.ts';
import { stepFunctionsExecutions } from '../state/executions.ts';
import { allClusters } from '../state/joins.ts';
import { openStore } from '../state/open-store.ts';
import { parameterSecrets, type SecretStore } from '../state/secrets/secret-store.ts';
import { s3Transfers } from '../state/transfers.ts';
import { checkDemand } from './check-demand.ts';
import { checkCluster, type CheckDeps } from './check.ts';
import { checkConcerned, type BatchOutcome } from './queued-events.ts';
import { settleBackups } from './settle-backups.ts';
import { startCopy } from './start-copy.ts';
import { withdrawDoomed } from './withdraw-doomed.ts';

type Deps = CheckDeps &
  Runtime & { readonly ec2: Ec2; readonly eventBridge: EventBridge; readonly secrets: SecretStore };

/** A check spends most of its time waiting for nodes. */
const CHECKS_AT_ONCE = 20;

/** The secrets of a cluster that is gone go with the last thing that needs them. */
async function pruneBackups(
  deps: Deps,
  clusters: readonly ClusterRecord[],
  backups: readonly BackupRecord[],
): Promise<void> {
  const { store, clock, secrets, settings } = deps;
  const living = new Set(clusters.map(({ id }) => id));
  const busy = new Set(clusters.filter(({ lock, restoring }) => lock ?? restoring).map(({ id }) => id));
  const expired = expiredBackups(backups, living, clock.now());
  for (const backup of expired.filter(({ clusterId }) => !busy.has(clusterId)).slice(0, 100)) {
    const { cluster, clusterId } = backup;
    await removeBackup(deps, backup, async () => {
      const gone = (await store.cluster(cluster))?.data.id !== clusterId;
      if (gone && !(await store.needsSecrets(backup, backup.id))) {
        await secrets.remove({ stack: settings.stack, cluster, clusterId });
      }
    });
  }
}

/** One cluster's trouble keeps no other from its check. It still fails the invocation, so that it shows in the metrics. */
async function runAll(work: readonly (() => Promise<unknown>)[]): Promise<void> {
  const errors: unknown[] = [];
  await mapConcurrently(CHECKS_AT_ONCE, work, (run) => run().catch((error: unknown) => void errors.push(error)));
  if (errors.length > 0) throw new AggregateError(errors);
}

const demandRule = ({ settings }: Deps): { Name: string } => ({ Name: demandRuleName(settings.stack) });

async function checkAllDemand(deps: Deps): Promise<void> {
  const scaled = (await allClusters(deps.store)).filter(({ autoscales }) => autoscales);
  if (scaled.length === 0) await deps.eventBridge.DisableRule(demandRule(deps));
  await runAll(
    scaled.map(
      ({ name }) =>
        () =>
          checkDemand(deps, name),
    ),
  );
}

async function checkAll(deps: Deps): Promise<void> {
  const clusters = await allClusters(deps.store);
  const backups = await listBackups(deps.store);
  await runAll([
    // An apply switches the schedule on, but a deployment of the stack may switch it off again.
    ...(clusters.some(({ autoscales }) => autoscales) ? [() => deps.eventBridge.EnableRule(demandRule(deps))] : []),
    ...clusters.map(
      (cluster) => () =>
        settleBackups(deps, cluster, backups)
          .then(() => startCopy(deps, cluster))
          .finally(() => checkCluster(deps, cluster.name)),
    ),
    () => pruneBackups(deps, clusters, backups),
  ]);
}

export function createWatch(
  runtime: Runtime,
  aws: Aws<'dynamodb' | 's3' | 'presigningS3' | 'ec2' | 'elb' | 'eventBridge' | 'kms' | 'sfn' | 'ssm'>,
): (event: WatchedEvent) => Promise<BatchOutcome | undefined> {
  const { settings } = runtime;
  const deps: Deps = {
    ...runtime,
    store: openStore(runtime, aws),
    executions: stepFunctionsExecutions(aws.sfn, settings.workflows),
    ec2: aws.ec2,
    elb: aws.elb,
    eventBridge: aws.eventBridge,
    secrets: parameterSecrets(aws, settings),
    ssm: aws.ssm,
    transfers: s3Transfers(aws.presigningS3, settings),
  };
  const onEvents = async (name: string, interrupted: ReadonlySet<string>): Promise<void> => {
    await together([withdrawDoomed(deps, name, interrupted), checkCluster(deps, name, interrupted)]);
  };
  return async ({ Records, demand }) => {
    if (Records) return checkConcerned(deps, Records, onEvents);
    await (demand ? checkAllDemand(deps) : checkAll(deps));
    return undefined;
  };
}
