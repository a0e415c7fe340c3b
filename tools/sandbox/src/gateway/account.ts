import type { Credentials } from './types.ts';

export const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';
/** It has only what `backups.copyTo` needs: buckets, copies of snapshots and replicas of keys. */
export const OTHER_REGION = 'us-east-2';
export const ZONES: readonly string[] = ['us-east-1a', 'us-east-1b', 'us-east-1c'];

export const ADMIN_CREDENTIALS: Credentials = {
  accessKeyId: 'SANDBOXADMIN',
  secretAccessKey: 'sandbox-admin-not-a-secret',
};

export function arnOf(service: string, resource: string): string {
  return `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;
}
