import { TAG, tunnelDocumentName } from '@drover/core';
import { SOFTWARE } from '@drover/core/software';
import { Stack } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import { CfnDocument } from 'aws-cdk-lib/aws-ssm';
import type { Construct } from 'constructs';

/** AWS's own document forwards any port, such as that of sshd or of a job that trusts its loopback address. */
export function createTunnelDocument(scope: Construct, stack: string): void {
  const ports = SOFTWARE.flatMap(({ access }) => access.tunnel?.port ?? []);
  new CfnDocument(scope, 'tunnelDocument', {
    name: tunnelDocumentName(stack),
    documentType: 'Session',
    updateMethod: 'NewVersion',
    content: {
      schemaVersion: '1.0',
      description: "Forwards a port on which a cluster's software checks tokens.",
      sessionType: 'Port',
      parameters: {
        portNumber: { type: 'String', allowedPattern: `^(${ports.join('|')})$` },
        localPortNumber: { type: 'String', allowedPattern: '^[0-9]{1,5}$', default: '0' },
      },
      properties: {
        type: 'LocalPortForwarding',
        portNumber: '{{ portNumber }}',
        localPortNumber: '{{ localPortNumber }}',
      },
    },
  });
}

/** Allows sessions of that document on one cluster's nodes, and no shell or command. */
export function grantTunnel(scope: Construct, grantee: IGrantable, stack: string, cluster: string): Grant {
  const arn = (service: string, resource: string): string => Stack.of(scope).formatArn({ service, resource });
  const grant = (
    actions: string[],
    resourceArns: string[],
    conditions?: Record<string, Record<string, string>>,
  ): Grant => Grant.addToPrincipal({ grantee, actions, resourceArns, conditions });
  const onNodes = grant(['ssm:StartSession'], [arn('ec2', 'instance/*')], {
    StringEquals: { [`ssm:resourceTag/${TAG.stack}`]: stack, [`ssm:resourceTag/${TAG.cluster}`]: cluster },
    // Without this, a request that names no document may get a shell.
    BoolIfExists: { 'ssm:SessionDocumentAccessCheck': 'true' },
  });
  const ownSessions = ['userid', 'username'].map((key) => arn('ssm', `session/\${aws:${key}}-*`));
  return onNodes
    .combine(grant(['ssm:StartSession'], [arn('ssm', `document/${tunnelDocumentName(stack)}`)]))
    .combine(grant(['ssm:TerminateSession', 'ssm:ResumeSession', 'ssmmessages:OpenDataChannel'], ownSessions));
}
