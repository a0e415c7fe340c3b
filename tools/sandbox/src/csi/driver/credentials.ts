import { readFileSync } from 'node:fs';
import type { EC2ClientConfig } from '@aws-sdk/client-ec2';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import type { Instance } from './instance.ts';

/** As the real driver's SDK does, assumes the role that the default profile names with the instance's own keys. */
export function credentialsFor({ credentials }: Instance, region: string): EC2ClientConfig['credentials'] {
  const path = process.env['AWS_CONFIG_FILE'];
  const profile = /^\[default\]$([^[]*)/m.exec(path ? readFileSync(path, 'utf8') : '')?.[1] ?? '';
  const setting = (name: string): string | undefined => new RegExp(`^${name} *= *(\\S+)$`, 'm').exec(profile)?.[1];
  const RoleArn = setting('role_arn');
  if (!RoleArn) return credentials;
  if (setting('credential_source') !== 'Ec2InstanceMetadata')
    throw new Error('The stand-in assumes a role only with credential_source = Ec2InstanceMetadata');
  return fromTemporaryCredentials({
    masterCredentials: credentials,
    params: { RoleArn, ExternalId: setting('external_id'), RoleSessionName: setting('role_session_name') },
    clientConfig: { region },
  });
}
