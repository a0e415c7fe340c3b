import { isAwsError, tolerate } from '../../aws/errors.ts';
import type { Aws } from '../../aws/services.ts';
import type { Authority } from '../../crypto/authority.ts';
import type { ReplyKey } from '../../crypto/reply-key.ts';
import { formatTooNew, TransientError } from '../../errors.ts';
import { FORMAT_VERSION } from '../../model/records.ts';
import { secretsPath, type Settings } from '../../settings.ts';
import type { IssuedSecrets } from '../../software/kit/secrets.ts';
import { companyTags, ownerTags, toTagList, type Owner } from '../../tags.ts';
import { removeClusterKey } from './cluster-key.ts';

/** A cluster's own secrets, in one parameter. All others that Drover makes are derived from the seed. */
export interface RootSecrets {
  readonly format: number;
  /** Ids are derived from this seed for good, and tokens and keys until `seeds` has a later one. */
  readonly seed: string;
  /** The seeds that `drover rotate --ca` has made, each with the first rotation that uses it. */
  readonly seeds?: readonly { readonly from: number; readonly seed: string }[];
  /** These two are explained in `ClusterSecrets`. They are kept here because they must outlive a deleted cluster. */
  readonly rotation?: number;
  readonly generation?: number;
  /** The CA that signs. */
  readonly authority: Authority;
  /** A CA that is trusted, and does not sign yet. */
  readonly nextAuthority?: Authority;
  /** The certificate of a CA that signs no more, and is still trusted. */
  readonly formerCertificate?: string;
  readonly replyKey: ReplyKey;
  /** In a cluster that was restored from a copy: the id of the cluster that the copy is of. */
  readonly formerId?: string;
}

/** The cluster file's. */
type Tags = Readonly<Record<string, string>>;

export interface SecretStore {
  nameOf(owner: Owner): string;
  get(owner: Owner): Promise<RootSecrets | undefined>;
  /** The first write wins, so a step that runs twice cannot replace secrets that are in use. */
  create(owner: Owner, secrets: RootSecrets, tags: Tags): Promise<void>;
  /** Only the holder of the cluster's lock may call this. */
  replace(owner: Owner, secrets: RootSecrets): Promise<void>;
  issued(owner: Owner): Promise<IssuedSecrets>;
  /** Only for the holder of the cluster's lock: it reads, merges and writes. */
  keepIssued(owner: Owner, secrets: IssuedSecrets, tags: Tags): Promise<void>;
  /** Removes the parameters, and leaves the cluster's KMS key. */
  forget(owner: Owner): Promise<void>;
  /** Also schedules the deletion of the cluster's KMS key, if it has one. */
  remove(owner: Owner): Promise<void>;
}

export function parameterSecrets({ ssm, kms }: Aws<'ssm' | 'kms'>, settings: Settings): SecretStore {
  const nameOf = (owner: Owner, part = 'root'): string =>
    `${secretsPath(owner.stack)}/${owner.cluster}/${owner.clusterId}/${part}`;
  const tagsOf = (owner: Owner, tags: Tags) =>
    toTagList({ ...companyTags(settings.company, tags), ...ownerTags(owner) });
  async function storedIssued(owner: Owner): Promise<IssuedSecrets | undefined> {
    const found = await tolerate(
      ssm.GetParameter({ Name: nameOf(owner, 'issued'), WithDecryption: true }),
      'not-found',
    );
    return found?.Parameter?.Value === undefined ? undefined : (JSON.parse(found.Parameter.Value) as IssuedSecrets);
  }
  const rootParameter = (owner: Owner, secrets: RootSecrets) =>
    ({
      Name: nameOf(owner),
      Type: 'SecureString',
      KeyId: settings.keyArn,
      // The account's default may be the Advanced tier, which costs money and takes another right to the key.
      Tier: 'Standard',
      Value: JSON.stringify(secrets),
    }) as const;
  async function forget(owner: Owner): Promise<void> {
    await tolerate(ssm.DeleteParameter({ Name: nameOf(owner, 'issued') }), 'not-found');
    await tolerate(ssm.DeleteParameter({ Name: nameOf(owner) }), 'not-found');
  }
  return {
    nameOf,
    forget,
    issued: async (owner) => (await storedIssued(owner)) ?? {},
    async keepIssued(owner, secrets, tags) {
      const stored = await storedIssued(owner);
      const put = ssm.PutParameter({
        Name: nameOf(owner, 'issued'),
        Type: 'SecureString',
        KeyId: settings.keyArn,
        Tier: 'Intelligent-Tiering',
        Value: JSON.stringify({ ...stored, ...secrets }),
        // Parameter Store takes tags only with a parameter's first value.
        ...(stored ? { Overwrite: true } : { Tags: tagsOf(owner, tags) }),
      });
      await put.catch((error: unknown) => {
        throw isAwsError(error, 'exists') ? new TransientError(error.message, { cause: error }) : error;
      });
    },
    async get(owner) {
      const found = await tolerate(ssm.GetParameter({ Name: nameOf(owner), WithDecryption: true }), 'not-found');
      const root =
        found?.Parameter?.Value === undefined ? undefined : (JSON.parse(found.Parameter.Value) as RootSecrets);
      if (root && root.format > FORMAT_VERSION) throw formatTooNew(`The parameter ${nameOf(owner)}`);
      return root;
    },
    async create(owner, secrets, tags) {
      await tolerate(ssm.PutParameter({ ...rootParameter(owner, secrets), Tags: tagsOf(owner, tags) }), 'exists');
    },
    async replace(owner, secrets) {
      await ssm.PutParameter({ ...rootParameter(owner, secrets), Overwrite: true });
    },
    async remove(owner) {
      await removeClusterKey(kms, owner);
      await forget(owner);
    },
  };
}
