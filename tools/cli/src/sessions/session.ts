import { SSMClient, StartSessionCommand, TerminateSessionCommand } from '@aws-sdk/client-ssm';
import type { NodeView } from '@drover/core/contract';
import { execFile, spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { promisify } from 'node:util';
import type { Client } from '../api/client.ts';
import type { Context, Target } from '../context.ts';
import { awsHint, CliError, EXIT, reasonOf } from '../errors.ts';

const PLUGIN = 'session-manager-plugin';
const INSTALL =
  'https://docs.aws.amazon.com/systems-manager/latest/userguide/session-manager-working-with-install-plugin.html';
/** From this version on the plugin reads a session's token from this variable, which other users cannot see. */
const READS_VARIABLE = '1.2.536.0';
const VARIABLE = 'AWS_SSM_START_SESSION_RESPONSE';

export type SessionTarget = Pick<NodeView, 'name' | 'instanceId'>;

export interface Session {
  readonly plugin: ChildProcess;
  /** Resolves once the plugin has gone and the session has been ended. */
  readonly ended: Promise<void>;
}

/** With no document, a session is a shell with the account's own preferences, such as logging. */
export type StartSession = (
  node: SessionTarget,
  document: { DocumentName?: string; Parameters?: Record<string, string[]> },
  how: SpawnOptions,
) => Promise<Session>;

export class NotConnected extends CliError {}

async function pluginVersion(env: NodeJS.ProcessEnv): Promise<string> {
  try {
    return (await promisify(execFile)(PLUGIN, ['--version'], { env })).stdout.trim();
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'is not on the PATH' : 'does not run';
    throw new CliError(EXIT.badInput, `This needs AWS's ${PLUGIN}, which ${why}.`, `Install it: ${INSTALL}`);
  }
}

function refusal(node: SessionTarget, error: unknown): CliError {
  const message = `No session could be started on ${node.name}: ${reasonOf(error)}`;
  return error instanceof Error && error.name === 'TargetNotConnected'
    ? new NotConnected(EXIT.failed, message, 'Its SSM agent is not connected. "drover diagnose" looks for the cause.')
    : new CliError(EXIT.failed, message, awsHint(error, 'ssm:StartSession, on the instance and the document'));
}

/** Session Manager with the caller's own rights. The plugin is called as the AWS CLI calls it. */
export async function sessionManager(
  { env, terminal }: Context,
  client: Client,
  target: Target,
): Promise<StartSession> {
  const version = await pluginVersion(env);
  const readsVariable = version.localeCompare(READS_VARIABLE, 'en', { numeric: true }) >= 0;
  if (!readsVariable) {
    const risk = `${PLUGIN} ${version} shows session tokens in the process list.`;
    terminal.note(`${risk} On a shared machine, use ${READS_VARIABLE} or later.`, 'yellow');
  }

  const ssm = new SSMClient({ ...client.aws, profile: target.profile });
  // The plugin resumes a session by itself, and must ask where the SDK did.
  let endpoint = '';
  ssm.middlewareStack.add(
    (next) => (call) => {
      const { protocol, hostname, port } = call.request as { protocol: string; hostname: string; port?: number };
      endpoint = `${protocol}//${hostname}${port ? `:${port}` : ''}`;
      return next(call);
    },
    { step: 'finalizeRequest' },
  );

  return async (node, document, how) => {
    const request = { Target: node.instanceId, ...document, Reason: `drover: ${node.name}` };
    const { SessionId, TokenValue, StreamUrl } = await ssm
      .send(new StartSessionCommand(request))
      .catch((error: unknown) => Promise.reject(refusal(node, error)));
    const response = JSON.stringify({ SessionId, TokenValue, StreamUrl });
    const rest = [client.aws.region, 'StartSession', target.profile ?? '', JSON.stringify(request), endpoint];
    const plugin = spawn(PLUGIN, [readsVariable ? VARIABLE : response, ...rest], {
      ...how,
      env: readsVariable ? { ...env, [VARIABLE]: response } : env,
    });
    const ended = new Promise((resolve) => plugin.on('error', resolve).on('close', resolve)).then(async () => {
      // Left alone, it ends when it has been idle for long enough.
      await ssm.send(new TerminateSessionCommand({ SessionId }), { requestTimeout: 5000 }).catch(() => undefined);
    });
    return { plugin, ended };
  };
}
