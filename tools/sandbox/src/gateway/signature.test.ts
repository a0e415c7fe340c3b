import { GetObjectCommand, S3 } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { describe, expect, it } from 'vitest';
import { ADMIN_CREDENTIALS, REGION } from './account.ts';
import { createKeyring } from './iam/keyring.ts';
import type { RawRequest } from './types.ts';

const config = {
  endpoint: 'http://127.0.0.1:1',
  region: REGION,
  credentials: { ...ADMIN_CREDENTIALS },
  forcePathStyle: true,
};
const object = { Bucket: 'files', Key: "a b/é+(it's)*" };
const authenticate = (request: RawRequest, secondsLater = 0, service?: string) =>
  createKeyring(() => Date.now() + secondsLater * 1000).authenticate(request, service).kind;

/** The request that the SDK would send. */
async function signed(region = REGION): Promise<RawRequest> {
  const handle = (request) => Promise.reject(Object.assign(new Error('not sent'), { request }));
  const s3 = new S3({ ...config, region, maxAttempts: 1, requestHandler: { handle } });
  const { request } = await s3.putObject({ ...object, Body: 'text' }).catch((error) => error);
  const headers = Object.fromEntries(
    Object.entries<string>(request.headers).map(([name, value]) => [name.toLowerCase(), value]),
  );
  return {
    method: request.method,
    url: `${request.path}?${new URLSearchParams(request.query)}`,
    headers,
    body: Buffer.from(request.body),
  };
}

describe('a signature', () => {
  it('holds for the request as the SDK signed it, and for no other', async () => {
    const request = await signed();
    expect(authenticate(request)).toBe('admin');
    for (const change of [{ method: 'DELETE' }, { body: Buffer.from('other') }, { url: '/files/other' }]) {
      expect(() => authenticate({ ...request, ...change })).toThrow('does not match');
    }
  });

  it('is bound to its time, service and region', async () => {
    const [request, elsewhere] = [await signed(), await signed('eu-west-1')];
    expect(() => authenticate(request, 1000)).toThrow('expired');
    expect(() => authenticate(request, 0, 'execute-api')).toThrow('scoped to execute-api');
    expect(() => authenticate(elsewhere)).toThrow(`scoped to ${REGION}`);
  });

  it('lasts as long as a presigned URL says', async () => {
    const url = new URL(await getSignedUrl(new S3(config), new GetObjectCommand(object), { expiresIn: 3600 }));
    const request = {
      method: 'GET',
      url: url.pathname + url.search,
      headers: { host: url.host },
      body: Buffer.alloc(0),
    };
    expect(authenticate(request, 3000)).toBe('admin');
    expect(() => authenticate(request, 4000)).toThrow('expired');
  });
});
