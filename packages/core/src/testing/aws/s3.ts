import { fail } from './backend.ts';

class Body {
  readonly #bytes: Buffer;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  transformToString = async () => this.#bytes.toString();
  transformToByteArray = async () => this.#bytes;

  async *[Symbol.asyncIterator]() {
    yield this.#bytes;
  }
}

/** All buckets share one set of keys, and differ only in their tags. */
export function s3() {
  const objects = new Map<string, Buffer>();
  const bucketTags = new Map<string, { Key: string; Value: string }[]>();
  const calls = {
    PutObject: ({ Key, Body: bytes }) => void objects.set(Key, Buffer.from(bytes)),
    CopyObject: ({ Key, CopySource }) =>
      void objects.set(Key, objects.get(CopySource.replace(/^[^/]+\//, '')) ?? fail('NoSuchKey', CopySource, 404)),
    GetBucketTagging: ({ Bucket }) => ({ TagSet: bucketTags.get(Bucket) ?? fail('NoSuchBucket', Bucket, 404) }),
    DeleteObject: ({ Key }) => void objects.delete(Key),
    HeadObject: ({ Key }) => ({ ContentLength: (objects.get(Key) ?? fail('NotFound', Key, 404)).length }),
    GetObject({ Key }) {
      const bytes = objects.get(Key) ?? fail('NoSuchKey', Key, 404);
      return { Body: new Body(bytes), ContentLength: bytes.length };
    },
  };
  return { calls, objects, bucketTags };
}

/** The stand-in for a presigned URL holds only the object's key. */
export const urlOf = (key: string) => `http://127.0.0.1/${key}`;
export const keyAt = (url: string) => new URL(url).pathname.slice(1);
