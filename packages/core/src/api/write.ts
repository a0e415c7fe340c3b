import type { Aws } from '../aws/services.ts';
import type { CostAws } from '../resources/cost/deadline.ts';
import { openPriceList } from '../resources/cost/price-list.ts';
import { exposureDrift } from '../resources/elb/drift.ts';
import type { LookupAws } from '../resources/lookup/account.ts';
import { checkExposure, type ExposureAws } from '../resources/lookup/exposure.ts';
import { resolvePlacements } from '../resources/lookup/resolve.ts';
import { ruleDrift } from '../resources/vpc/drift.ts';
import type { Runtime } from '../runtime.ts';
import { s3BackupFiles } from '../state/backups/files.ts';
import { ownerOf } from '../state/cluster-data.ts';
import { checkDestination } from '../state/copies/destination.ts';
import { stepFunctionsExecutions } from '../state/executions.ts';
import { openStore } from '../state/open-store.ts';
import { referencedSecrets } from '../state/secrets/referenced.ts';
import { parameterSecrets } from '../state/secrets/secret-store.ts';
import { changingRoutes } from './changing.ts';
import type { Api } from './request.ts';

type WriteAws = Aws<'dynamodb' | 's3' | 'presigningS3' | 's3In' | 'secretsManager' | 'sfn'> &
  LookupAws &
  ExposureAws &
  CostAws;

export function writeApi(runtime: Runtime, aws: WriteAws): Api<'write'> {
  const { settings, clock } = runtime;
  return changingRoutes({
    settings,
    clock,
    store: openStore(runtime, aws),
    ec2: aws.ec2,
    secrets: parameterSecrets(aws, settings),
    references: referencedSecrets(aws),
    checkDestination: (spec) => checkDestination(aws, spec),
    kms: aws.kms,
    backupFiles: s3BackupFiles(aws.presigningS3, settings),
    executions: stepFunctionsExecutions(aws.sfn, settings.workflows),
    resolvePlacements: (spec, known) =>
      resolvePlacements({ aws, settings }, spec, {
        ...known,
        alsoCheck: (lookup, placements) => checkExposure(aws, lookup, placements),
      }),
    costAws: aws,
    priceList: openPriceList(settings.region, clock),
    async ruleDrift(cluster) {
      const owner = ownerOf(settings, cluster);
      return (
        await Promise.all([ruleDrift(aws, owner, cluster), exposureDrift({ aws, owner, settings }, cluster)])
      ).flat();
    },
  });
}
