import { crc32 } from 'node:zlib';
import { AwsError } from '../aws-error.ts';
import type { Backend } from '../backend.ts';
import type { Guard } from '../iam/guard.ts';
import { conditions, type Need } from '../iam/needs.ts';
import { memo } from '../memo.ts';
import type { RawRequest, ServiceHandler, ServiceRequest } from '../types.ts';
import { fromXml, headerOf, splitUrl } from '../wire.ts';
import type { Keys } from './kms.ts';

/** By method, target and sub-resource: the operation, and the permission if it has another name. */
const OPERATIONS: Readonly<Record<string, readonly [string, string?]>> = {
  'GET service': ['ListBuckets', 'ListAllMyBuckets'],
  'PUT bucket': ['CreateBucket'],
  'DELETE bucket': ['DeleteBucket'],
  'HEAD bucket': ['HeadBucket', 'ListBucket'],
  'GET bucket': ['ListObjects', 'ListBucket'],
  'GET bucket versions': ['ListObjectVersions', 'ListBucketVersions'],
  'GET bucket location': ['GetBucketLocation'],
  'GET bucket tagging': ['GetBucketTagging'],
  'POST bucket delete': ['DeleteObjects', 'DeleteObject'],
  'GET object': ['GetObject'],
  'HEAD object': ['HeadObject', 'GetObject'],
  'PUT object': ['PutObject'],
  'DELETE object': ['DeleteObject'],
  'GET object versionId': ['GetObject', 'GetObjectVersion'],
  'HEAD object versionId': ['HeadObject', 'GetObjectVersion'],
  'DELETE object versionId': ['DeleteObject', 'DeleteObjectVersion'],
  'GET object tagging': ['GetObjectTagging'],
  'PUT object tagging': ['PutObjectTagging'],
  'POST object uploads': ['CreateMultipartUpload', 'PutObject'],
  'PUT object uploadId': ['UploadPart', 'PutObject'],
  'POST object uploadId': ['CompleteMultipartUpload', 'PutObject'],
  'DELETE object uploadId': ['AbortMultipartUpload'],
};
const PLAIN_PARAMETER =
  /^(x-|response-|list-type|prefix|delimiter|max-keys|continuation-token|start-after|encoding-type|fetch-owner|partNumber|.*marker$)/i;
const SIGNING_PARAMETER =
  /^X-Amz-(Algorithm|Credential|Date|Expires|SignedHeaders|Signature|Security-Token|Content-Sha256)=/;
const KEY_HEADER = 'x-amz-server-side-encryption-aws-kms-key-id';

function parse(request: RawRequest) {
  const { path, query } = splitUrl(request.url);
  const [, bucket = '', ...rest] = path.split('/');
  const key = decodeURIComponent(rest.join('/'));
  const subResources = [...query.keys()].filter((name) => !PLAIN_PARAMETER.test(name));
  const shape = [request.method, key ? 'object' : bucket ? 'bucket' : 'service', ...subResources].join(' ');
  const [operation, permission = operation] = OPERATIONS[shape] ?? [];
  return { bucket, key, query, permission, operation: operation ?? shape, bucketArn: `arn:aws:s3:::${bucket}` };
}

export function s3Action(request: RawRequest): string {
  return parse(request).operation;
}

/** Recent SDKs put the checksum of an empty body into a presigned upload, and S3 holds the upload to it. */
function checkChecksum(request: RawRequest, query: URLSearchParams): void {
  const stated = query.get('x-amz-checksum-crc32');
  if (request.method === 'PUT' && stated && Buffer.from(stated, 'base64').readUInt32BE() !== crc32(request.body)) {
    throw new AwsError('BadDigest', 'The CRC32 you specified did not match the calculated checksum.');
  }
}

export function s3Service({ backend, guard, keys }: { backend: Backend; guard: Guard; keys: Keys }): ServiceHandler {
  const encryption = memo(async (bucket) => {
    const request = { method: 'GET', url: `/${bucket}?encryption`, headers: {}, body: Buffer.alloc(0) };
    const body = (await backend.forward('s3', request)).body.toString();
    return { keyId: /<KMSMasterKeyID>([^<]+)/.exec(body)?.[1], bucketKey: /<BucketKeyEnabled>true/i.test(body) };
  });

  async function keyNeeds(request: RawRequest, action: string, objectKeyId?: string): Promise<Need[]> {
    const { bucket, bucketArn, key } = parse(request);
    const { keyId, bucketKey } = await encryption(bucket);
    const encryptionContext = { 'aws:s3:arn': bucketKey ? bucketArn : `${bucketArn}/${key}` };
    return keys.needs(objectKeyId ?? keyId, [action], { via: 's3', encryptionContext });
  }

  async function needsOf(request: ServiceRequest): Promise<Need[] | undefined> {
    const { bucket, bucketArn, key, query, operation, permission } = parse(request);
    if (!permission) return undefined;
    if (operation === 'DeleteObjects') {
      type Target = { Key: string; VersionId?: string };
      return [(fromXml(request.body) as { Delete: { Object: Target | Target[] } }).Delete.Object]
        .flat()
        .map((target) => ({
          action: target.VersionId ? 's3:DeleteObjectVersion' : 's3:DeleteObject',
          resource: `${bucketArn}/${target.Key}`,
        }));
    }
    const resource = key ? `${bucketArn}/${key}` : bucket ? bucketArn : '*';
    const context = conditions({ 's3:prefix': query.get('prefix'), 's3:delimiter': query.get('delimiter') });
    const needs: Need[] = [{ action: `s3:${permission}`, resource, context }];
    if (permission !== 'PutObject') return needs;
    const source = headerOf(request, 'x-amz-copy-source')?.replace(/^\//, '');
    if (source) {
      needs.push({ action: 's3:GetObject', resource: `arn:aws:s3:::${decodeURIComponent(source)}` });
      needs.push(...(await keyNeeds({ ...request, url: `/${source}` }, 'Decrypt')));
    }
    if (headerOf(request, 'x-amz-tagging')) needs.push({ action: 's3:PutObjectTagging', resource });
    if (operation === 'UploadPart') needs.push(...(await keyNeeds(request, 'Decrypt')));
    return [...needs, ...(await keyNeeds(request, 'GenerateDataKey', headerOf(request, KEY_HEADER)))];
  }

  return async (request) => {
    const { bucketArn, key, query, operation, permission } = parse(request);
    await guard.check(request, () => needsOf(request));
    checkChecksum(request, query);
    if (
      operation === 'PutObject' &&
      headerOf(request, 'transfer-encoding') &&
      !headerOf(request, 'x-amz-decoded-content-length')
    ) {
      throw new AwsError('NotImplemented', 'An upload needs a Content-Length, not Transfer-Encoding.', 501);
    }
    const [path = '', search = ''] = request.url.split('?');
    const kept = search.split('&').filter((pair) => pair && !SIGNING_PARAMETER.test(pair));
    // moto would parse the body as a form, which is the type that curl gives an upload by default.
    const isForm = headerOf(request, 'content-type')?.includes('x-www-form-urlencoded');
    const headers = isForm ? { ...request.headers, 'content-type': 'application/octet-stream' } : request.headers;
    const reply = await backend.forward('s3', {
      ...request,
      headers,
      url: kept.length > 0 ? `${path}?${kept.join('&')}` : path,
    });

    if (!key && request.method !== 'GET' && operation !== 'DeleteObjects') encryption.clear();
    // Only a caller who may list the bucket learns that a key is absent.
    if (reply.status === 404 && permission === 'GetObject') {
      await guard.check(request, () => [
        { action: 's3:ListBucket', resource: bucketArn, context: { 's3:prefix': key } },
      ]);
    }
    if (reply.status < 300 && operation === 'GetObject') {
      await guard.check(request, () => keyNeeds(request, 'Decrypt', reply.headers[KEY_HEADER]));
    }
    return reply;
  };
}
