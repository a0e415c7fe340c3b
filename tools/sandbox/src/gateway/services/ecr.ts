import { randomUUID } from 'node:crypto';
import { ECR_HOST } from '../../mirror/registry.ts';
import { arnOf } from '../account.ts';
import { AwsError } from '../aws-error.ts';
import type { Guard } from '../iam/guard.ts';
import type { Gateway, Principal, ServiceHandler } from '../types.ts';
import { jsonReply } from '../wire.ts';

const LIFETIME_SECONDS = 12 * 3600;

/** A stand-in for ECR's logins. The mirror has the images, and asks it about each request. */
export function ecrService({ guard }: { guard: Guard }): { handler: ServiceHandler; admits: Gateway['ecrAdmits'] } {
  const logins = new Map<string, Principal>();
  return {
    async handler(request) {
      if (request.action !== 'GetAuthorizationToken')
        throw new AwsError('UnknownOperationException', `The sandbox does not have ${request.action}.`);
      await guard.check(request, () => [{ action: 'ecr:GetAuthorizationToken', resource: '*' }]);
      const login = `AWS:${randomUUID()}`;
      logins.set(login, request.principal);
      const authorizationToken = Buffer.from(login).toString('base64');
      const expiresAt = Math.floor(Date.now() / 1000) + LIFETIME_SECONDS;
      return jsonReply({
        authorizationData: [{ authorizationToken, expiresAt, proxyEndpoint: `https://${ECR_HOST}` }],
      });
    },

    async admits(login, repository, part) {
      const principal = logins.get(login);
      if (!principal) return false;
      const action = part === 'blobs' ? 'GetDownloadUrlForLayer' : 'BatchGetImage';
      const need = { action: `ecr:${action}`, resource: arnOf('ecr', `repository/${repository}`) };
      return guard
        .check({ principal, action }, () => [need])
        .then(
          () => true,
          () => false,
        );
    },
  };
}
