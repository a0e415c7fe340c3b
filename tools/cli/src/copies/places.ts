import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Connection } from '../api/connection.ts';
import { awsHint, CliError, EXIT, reasonOf } from '../errors.ts';

/** A folder that holds one copy, or a folder for each of several. */
export interface Place {
  folders(): Promise<string[]>;
  /** Resolves to undefined for a file that is not there. */
  read(path: string): Promise<Uint8Array | undefined>;
}

function onDisk(root: string): Place {
  const attempt = <T>(work: () => T): Promise<T> =>
    Promise.resolve()
      .then(work)
      .catch((error: unknown) => {
        throw new CliError(EXIT.badInput, `${root} could not be read: ${reasonOf(error)}`, 'Check the path of --from.');
      });
  return {
    folders: () => attempt(() => readdirSync(root)),
    read: (path) => attempt(() => (existsSync(join(root, path)) ? readFileSync(join(root, path)) : undefined)),
  };
}

/** The bucket is read with the caller's own rights. */
async function inBucket(url: string, aws: Connection['aws']): Promise<Place> {
  const { GetObjectCommand, NoSuchKey, paginateListObjectsV2, S3Client } = await import('@aws-sdk/client-s3');
  const [Bucket, ...parts] = url.slice('s3://'.length).split('/');
  const Prefix = parts.flatMap((part) => (part ? `${part}/` : [])).join('');
  const client = new S3Client({ ...aws, followRegionRedirects: true });
  const unreadable = (error: unknown): CliError =>
    new CliError(
      EXIT.badInput,
      `${url} could not be read: ${reasonOf(error)}`,
      awsHint(error, 's3:GetObject and s3:ListBucket'),
    );
  return {
    async folders() {
      const names: string[] = [];
      try {
        for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix, Delimiter: '/' }))
          names.push(...(page.CommonPrefixes ?? []).flatMap((one) => one.Prefix?.slice(Prefix.length, -1) ?? []));
      } catch (error) {
        throw unreadable(error);
      }
      return names;
    },
    async read(path) {
      try {
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: Prefix + path }));
        return await Body?.transformToByteArray();
      } catch (error) {
        if (error instanceof NoSuchKey) return undefined;
        throw unreadable(error);
      }
    },
  };
}

export const placeAt = (from: string, aws: Connection['aws']): Promise<Place> =>
  from.startsWith('s3://') ? inBucket(from, aws) : Promise.resolve(onDisk(from));
