import { createHash, createHmac } from 'node:crypto';
import { OTHER_REGION, REGION } from './account.ts';
import { AwsError } from './aws-error.ts';
import type { RawRequest } from './types.ts';
import { headerOf, splitUrl } from './wire.ts';

const ALGORITHM = 'AWS4-HMAC-SHA256';
const MAX_SKEW_MS = 15 * 60_000;
const MAX_PRESIGNED_SECONDS = 7 * 86_400;

/** What a request says about its own signature. */
export interface Claim {
  readonly accessKeyId: string;
  readonly service: string;
  readonly scope: readonly string[];
  readonly signedHeaders: string;
  readonly signature: string;
  readonly date: string;
  /** Set for a presigned URL. */
  readonly expiresSeconds?: number;
}

export function claimOf(request: RawRequest): Claim {
  const header = headerOf(request, 'authorization');
  const { query } = splitUrl(request.url);
  if (header === undefined && !query.has('X-Amz-Signature')) {
    throw new AwsError('MissingAuthenticationToken', 'The request is not signed.', 403);
  }
  const field = (name: string) =>
    header === undefined ? query.get(`X-Amz-${name}`) : new RegExp(`[ ,]${name}=([^, ]+)`).exec(header)?.[1];
  const [accessKeyId, ...scope] = field('Credential')?.split('/') ?? [];
  const [service, signedHeaders, signature] = [scope[2], field('SignedHeaders'), field('Signature')];
  const date = header === undefined ? field('Date') : headerOf(request, 'x-amz-date');
  const algorithm = header === undefined ? field('Algorithm') : header.split(' ')[0];
  const signsHost = signedHeaders?.split(';').includes('host');
  if (algorithm !== ALGORITHM || !accessKeyId || !service || !signedHeaders || !signsHost || !signature || !date) {
    throw new AwsError('IncompleteSignature', 'The request has no complete Signature Version 4.', 403);
  }
  const expiresSeconds = header === undefined ? Number(field('Expires')) : undefined;
  return { accessKeyId, service, scope, signedHeaders, signature, date, expiresSeconds };
}

const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');
const hmac = (key: string | Buffer, data: string) => createHmac('sha256', key).update(data).digest();
const mismatch = (why: string) => new AwsError('SignatureDoesNotMatch', why, 403);
const compare = (a: string, b: string) => Number(a > b) - Number(a < b);
const encode = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

function payloadHash(request: RawRequest, claim: Claim): string {
  if (claim.service !== 's3') return sha256(request.body);
  const stated = headerOf(request, 'x-amz-content-sha256');
  if (claim.expiresSeconds !== undefined) return 'UNSIGNED-PAYLOAD';
  return stated && /^(UNSIGNED|STREAMING)-/.test(stated) ? stated : sha256(request.body);
}

function canonicalRequest(request: RawRequest, claim: Claim): string {
  const { path, query } = splitUrl(request.url);
  const pairs = [...query]
    .filter(([name]) => name !== 'X-Amz-Signature')
    .map(([name, value]) => [encode(name), encode(value)] as const)
    .sort((a, b) => compare(a[0], b[0]) || compare(a[1], b[1]));
  const headers = claim.signedHeaders
    .split(';')
    .map((name) => `${name}:${(headerOf(request, name) ?? '').trim().replace(/\s+/g, ' ')}\n`);
  return [
    request.method,
    // Every service but S3 signs the path encoded a second time.
    claim.service === 's3' ? path : path.split('/').map(encode).join('/'),
    pairs.map((pair) => pair.join('=')).join('&'),
    headers.join(''),
    claim.signedHeaders,
    payloadHash(request, claim),
  ].join('\n');
}

export function verifySignature(request: RawRequest, claim: Claim, secret: string, now: number): void {
  const age = now - Date.parse(claim.date.replace(/^(....)(..)(..)T(..)(..)(..)Z$/, '$1-$2-$3T$4:$5:$6Z'));
  const lifetime = claim.expiresSeconds === undefined ? MAX_SKEW_MS : claim.expiresSeconds * 1000;
  if (!(age >= -MAX_SKEW_MS && age <= lifetime && lifetime <= MAX_PRESIGNED_SECONDS * 1000)) {
    throw new AwsError('RequestExpired', 'Request has expired.', 403);
  }
  const isElsewhere = claim.scope[1] === OTHER_REGION && ['ec2', 'kms', 's3'].includes(claim.service);
  if (claim.scope[1] !== REGION && !isElsewhere) throw mismatch(`The credential must be scoped to ${REGION}.`);
  const key = claim.scope.reduce<string | Buffer>(hmac, `AWS4${secret}`);
  const text = [ALGORITHM, claim.date, claim.scope.join('/'), sha256(canonicalRequest(request, claim))].join('\n');
  if (hmac(key, text).toString('hex') !== claim.signature) throw mismatch('The signature does not match the request.');
}
