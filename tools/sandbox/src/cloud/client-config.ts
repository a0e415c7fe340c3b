import { ADMIN_CREDENTIALS, REGION } from '../gateway/account.ts';
import type { Credentials } from '../gateway/types.ts';

export interface ClientConfig {
  readonly endpoint: string;
  readonly region: string;
  readonly credentials: Credentials;
}

/** Configures an SDK client as the sandbox's administrator. The SDK writes to the keys that it gets, hence the copy. */
export function adminConfig(gatewayUrl: string): ClientConfig {
  return { endpoint: gatewayUrl, region: REGION, credentials: { ...ADMIN_CREDENTIALS } };
}

/** The variables that point an SDK, or the AWS CLI, at the sandbox and at nothing else. */
export function awsEnvironment(gatewayUrl: string, credentials: Credentials): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: gatewayUrl,
    AWS_REGION: REGION,
    AWS_DEFAULT_REGION: REGION,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}
