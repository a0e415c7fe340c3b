import { randomBytes } from 'node:crypto';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { WebSocketServer, type WebSocket } from 'ws';
import { arnOf, REGION } from '../../account.ts';
import { AwsError } from '../../aws-error.ts';
import type { Ec2 } from '../../ec2/model.ts';
import { resourceTags } from '../../iam/needs.ts';
import { invalid, type SsmActions } from '../actions.ts';
import type { Agents } from '../agents.ts';
import { filler, type Values } from '../documents.ts';
import { serveChannel, type Channel, type SessionKind } from './data-channel.ts';
import { portSession, shellSession, type OnHost } from './far-ends.ts';
import { portsFor, type PortDocument } from './port-documents.ts';

const SHELL = 'SSM-SessionManagerRunShell';

interface StartInput {
  Target: string;
  DocumentName?: string;
  Parameters?: Values;
  Reason?: string;
}

interface Session {
  /** Good for one connection. */
  token?: string;
  readonly kind: SessionKind;
  channel?: Channel;
}

type PortDocuments = ReadonlyMap<string, PortDocument>;

function kindOf(
  { DocumentName = SHELL, Parameters = {} }: StartInput,
  documents: PortDocuments,
  onHost: OnHost,
): SessionKind {
  const document = documents.get(DocumentName);
  if (document) return portSession(onHost, ...portsFor(document, Parameters));
  if (DocumentName !== SHELL)
    throw new AwsError('InvalidDocument', `The sandbox has no session document ${DocumentName}.`);
  filler({}, Parameters);
  return shellSession(onHost);
}

/** A stand-in for Session Manager, which AWS's own plugin connects to. Its data channels share the gateway's port. */
export function sessionActions(ec2: Ec2, agents: Agents, server: Server, documents: PortDocuments): SsmActions {
  const sessions = new Map<string, Session>();

  function admit(socket: WebSocket, id: string, greeting: string): void {
    const session = sessions.get(id);
    if (!session?.token || !greeting.includes(`"TokenValue":"${session.token}"`)) return socket.terminate();
    session.token = undefined;
    session.channel = serveChannel(socket, id, session.kind);
  }

  new WebSocketServer({ server }).on('connection', (socket, { url = '' }) => {
    const id = /^\/v1\/data-channel\/([^?]+)/.exec(url)?.[1] ?? '';
    socket.on('error', () => undefined).once('message', (greeting: Buffer) => admit(socket, id, greeting.toString()));
  });

  return {
    async StartSession(input: StartInput, authorize, caller) {
      const { Target, DocumentName = SHELL, Reason = '' } = input;
      const instance = ec2.instances.get(Target);
      const context = instance && resourceTags(instance.tags, 'ssm:resourceTag');
      await authorize([
        { action: 'ssm:StartSession', resource: arnOf('ec2', `instance/${Target}`), context },
        DocumentName.startsWith('AWS-')
          ? `arn:aws:ssm:${REGION}::document/${DocumentName}`
          : arnOf('ssm', `document/${DocumentName}`),
      ]);
      if (Reason.length > 256) throw invalid('Reason must have at most 256 characters.');
      const hosts = ec2.hosts();
      const kind = kindOf(input, documents, (argv) => hosts.commandLine?.(Target, argv) ?? []);
      if (!instance || !(await agents.takesSessions(instance)))
        throw new AwsError('TargetNotConnected', `${Target} is not connected.`);
      if (!hosts.commandLine)
        throw new AwsError('TargetNotConnected', 'Simulated hosts take no sessions; container hosts do.');

      // AWS names a user's session after the user, and policies tell a caller's own sessions by that.
      const owner = caller.kind === 'user' ? caller.arn.split('/').at(-1) : 'sandbox';
      const [SessionId, TokenValue] = [`${owner}-${randomBytes(9).toString('hex')}`, randomBytes(32).toString('hex')];
      sessions.set(SessionId, { token: TokenValue, kind });
      const { port } = server.address() as AddressInfo;
      const StreamUrl = `ws://127.0.0.1:${port}/v1/data-channel/${SessionId}?role=publish_subscribe`;
      return { SessionId, TokenValue, StreamUrl };
    },

    /** Without a token, the plugin takes the session to have timed out. */
    async ResumeSession({ SessionId }: { SessionId: string }, authorize) {
      await authorize([arnOf('ssm', `session/${SessionId}`)]);
      return { SessionId };
    },

    async TerminateSession({ SessionId }: { SessionId: string }, authorize) {
      await authorize([arnOf('ssm', `session/${SessionId}`)]);
      sessions.get(SessionId)?.channel?.close();
      sessions.delete(SessionId);
      return { SessionId };
    },
  };
}
