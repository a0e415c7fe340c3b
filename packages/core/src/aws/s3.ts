import * as sdk from '@aws-sdk/client-s3';
import { bindCalls, type Calls, type Sender } from './calls.ts';

const COMMANDS = {
  CopyObject: sdk.CopyObjectCommand,
  DeleteObject: sdk.DeleteObjectCommand,
  GetBucketTagging: sdk.GetBucketTaggingCommand,
  GetObject: sdk.GetObjectCommand,
  PutObject: sdk.PutObjectCommand,
};

export type S3 = Calls<typeof COMMANDS>;

export interface PresigningS3 extends S3 {
  presign(method: 'GET' | 'PUT', object: { Bucket: string; Key: string }, seconds: number): Promise<string>;
}

/** The SDK's `getSignedUrl`, bound to a client. */
export type Presigner = (
  command: sdk.GetObjectCommand | sdk.PutObjectCommand,
  options: { expiresIn: number; unhoistableHeaders: Set<string>; unsignableHeaders: Set<string> },
) => Promise<string>;

// Left to itself the SDK signs the checksum of an empty body into the URL, and S3 then refuses the real one.
const CHECKSUM_HEADERS = new Set(['x-amz-checksum-crc32', 'x-amz-sdk-checksum-algorithm']);

export const s3Calls = (client: Sender): S3 => bindCalls(client, COMMANDS);

export const presigningS3Calls = (client: Sender, sign: Presigner): PresigningS3 => ({
  ...s3Calls(client),
  presign: (method, object, expiresIn) =>
    sign(method === 'GET' ? new sdk.GetObjectCommand(object) : new sdk.PutObjectCommand(object), {
      expiresIn,
      unhoistableHeaders: CHECKSUM_HEADERS,
      unsignableHeaders: CHECKSUM_HEADERS,
    }),
});
