import { randomUUID } from 'node:crypto';
import { IAM } from '@aws-sdk/client-iam';
import type { ClientConfig } from '@drover/sandbox/cloud/client-config';
import type { Credentials } from '@drover/sandbox/gateway/types';
import { Sha256 } from '@smithy/core/checksum';
import { SignatureV4 } from '@smithy/signature-v4';

export interface ApiOptions {
  /** Text is sent as it is, anything else as JSON. */
  readonly body?: unknown;
  /** The administrator unless given. */
  readonly as?: Credentials | 'unsigned';
}

export async function callApi(
  apiUrl: string,
  aws: ClientConfig,
  method: string,
  path: string,
  options: ApiOptions = {},
) {
  const { as = aws.credentials } = options;
  const url = new URL(path, apiUrl);
  const body = typeof options.body === 'string' ? options.body : JSON.stringify(options.body);
  const request = {
    method,
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    headers: { host: url.host, 'content-type': 'application/json' },
    body,
  };
  const signer = (credentials: Credentials) =>
    new SignatureV4({ service: 'execute-api', region: aws.region, credentials, sha256: Sha256 });
  const { headers } = as === 'unsigned' ? request : await signer(as).sign(request);
  const response = await fetch(url, { method, headers, body });
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body: JSON.parse(await response.text()),
  };
}

export interface Rights {
  readonly policy?: object;
  /** The ARNs of managed policies, such as the stack's `ReadPolicyArn` output. */
  readonly managed?: readonly string[];
}

/** The keys of a new IAM user who has only these rights. */
export async function createIdentity(aws: ClientConfig, { policy, managed = [] }: Rights): Promise<Credentials> {
  const iam = new IAM(aws);
  const UserName = `user-${randomUUID()}`;
  await iam.createUser({ UserName });
  if (policy) await iam.putUserPolicy({ UserName, PolicyName: 'inline', PolicyDocument: JSON.stringify(policy) });
  for (const PolicyArn of managed) await iam.attachUserPolicy({ UserName, PolicyArn });
  const { AccessKey } = await iam.createAccessKey({ UserName });
  return { accessKeyId: AccessKey!.AccessKeyId!, secretAccessKey: AccessKey!.SecretAccessKey! };
}
