import { isAwsError, tolerate } from '../../aws/errors.ts';
import type { Aws } from '../../aws/services.ts';
import { DroverError, required, type Problem } from '../../errors.ts';
import {
  placed,
  referenceName,
  type PlacedReference,
  type SecretReference,
} from '../../model/fields/secret-reference.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { softwareIn } from '../../software/registry.ts';
import { TAG, tagValue } from '../../tags.ts';

/** The secrets that a cluster file refers to. Each needs its owner's tag, with the cluster's name. */
export interface ReferencedSecrets {
  /** Reads tags only, never a value. */
  check(spec: ClusterSpec): Promise<Problem[]>;
  /** A secret that cannot be had fails only where it is used, so that its cluster can still be deleted. */
  resolve(spec: ClusterSpec): Promise<(reference: SecretReference) => string>;
}

type Fault = Omit<Problem, 'path'>;

const referencesIn = (spec: ClusterSpec): PlacedReference[] => [
  ...softwareIn(spec).flatMap((software) => software.settings.references?.(spec) ?? []),
  ...placed(['access', 'oidc', 'clientSecret'], spec.access?.oidc?.clientSecret),
  ...placed(['backups', 'copyTo', 'recipient'], spec.backups.copyTo?.recipient),
];

export function referencedSecrets({ ssm, secretsManager }: Aws<'ssm' | 'secretsManager'>): ReferencedSecrets {
  async function allowedCluster(reference: SecretReference): Promise<string | undefined> {
    if ('parameter' in reference) {
      const { TagList } = await ssm.ListTagsForResource({ ResourceType: 'Parameter', ResourceId: reference.parameter });
      return tagValue(TagList, TAG.allow);
    }
    const { Tags, DeletedDate } = await secretsManager.DescribeSecret({ SecretId: reference.secret });
    return DeletedDate ? undefined : tagValue(Tags, TAG.allow);
  }

  /** One answer for all causes, so that a file cannot be used to learn which secrets exist. */
  async function faultOf(reference: SecretReference, cluster: string, name: string): Promise<Fault | undefined> {
    if ((await tolerate(allowedCluster(reference), 'not-found', 'denied', 'rejected')) === cluster) return undefined;
    return {
      message: `${name} does not exist, or is not tagged for this cluster's use`,
      hint: `Check the name and the region, and have its owner tag it ${TAG.allow}=${cluster}.`,
    };
  }

  async function read(reference: SecretReference): Promise<string | Fault> {
    const unreadable = (reason: string): Fault => ({
      message: `${referenceName(reference)} cannot be read (${reason})`,
      hint: `Store it as text. If a KMS key of your own encrypts it, tag the key ${TAG.allow} too.`,
    });
    try {
      const value =
        'parameter' in reference
          ? (await ssm.GetParameter({ Name: reference.parameter, WithDecryption: true })).Parameter?.Value
          : (await secretsManager.GetSecretValue({ SecretId: reference.secret })).SecretString;
      // A value that was stored from a file or with `echo` ends in a newline that nobody meant.
      return value?.replace(/\r?\n$/, '') || unreadable('it holds no text');
    } catch (error) {
      if (!isAwsError(error, 'not-found', 'denied', 'rejected')) throw error;
      return unreadable(error.code);
    }
  }

  return {
    async check(spec) {
      const problems: Problem[] = [];
      for (const { path, reference } of referencesIn(spec)) {
        // Not by its name: until it is found, that may be the secret itself.
        const fault = await faultOf(reference, spec.name, 'refers to a secret that');
        if (fault) problems.push({ path, ...fault });
      }
      return problems;
    },

    async resolve(spec) {
      const values = new Map<string, string | Fault>();
      for (const { reference } of referencesIn(spec)) {
        const name = referenceName(reference);
        values.set(name, (await faultOf(reference, spec.name, name)) ?? (await read(reference)));
      }
      return (reference) => {
        const value = required(values.get(referenceName(reference)), referenceName(reference));
        if (typeof value === 'string') return value;
        const message = `The cluster file needs a secret, but ${value.message}.`;
        throw new DroverError({ code: 'SECRET_UNAVAILABLE', message, hint: value.hint });
      };
    },
  };
}
