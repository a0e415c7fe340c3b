import { CliError, EXIT } from '../errors.ts';
import { NotConnected, type Session, type SessionTarget, type StartSession } from './session.ts';

const OPENING_MS = 45_000;

/** A port of one of several nodes, brought to a port of localhost that the plugin chooses. */
export interface Forward {
  /** Starts a session unless one is open. AWS ends an idle one, and a node may have been replaced since. */
  port(): Promise<number>;
  close(): Promise<void>;
}

export interface Destination {
  readonly port: number;
  /** The session document. Default: AWS's own, which forwards any port. */
  readonly document?: string;
  nodes(): Promise<readonly SessionTarget[]>;
}

/** The plugin says in words where it listens, and exits with 0 even when it fails. */
function listening({ plugin, ended }: Session, node: SessionTarget, onRefused: () => void): Promise<number> {
  return new Promise((resolve, reject) => {
    let said = '';
    const timer = setTimeout(() => plugin.kill('SIGKILL'), OPENING_MS);
    for (const output of [plugin.stdout, plugin.stderr]) {
      output?.setEncoding('utf8').on('data', (text: string) => {
        if (text.includes('Connection to destination port failed')) onRefused();
        said = (said + text).slice(-1000);
        const port = /Port (\d+) opened/.exec(said)?.[1];
        if (!port) return;
        clearTimeout(timer);
        resolve(Number(port));
      });
    }
    void ended.then(() => {
      clearTimeout(timer);
      const message = `The session on ${node.name} did not open: ${said.trim().split('\n').at(-1)}`;
      reject(new NotConnected(EXIT.failed, message, 'Check that this machine reaches the ssmmessages endpoint.'));
    });
  });
}

export function forward(start: StartSession, to: Destination, warn: (text: string) => void): Forward {
  const document = {
    DocumentName: to.document ?? 'AWS-StartPortForwardingSession',
    Parameters: { portNumber: [String(to.port)] },
  };
  const sessions = new Set<Session>();
  let current: Promise<number> | undefined;
  let refusing: string | undefined;
  let closed = false;

  async function openOn(node: SessionTarget): Promise<number> {
    // In a group of its own, a Ctrl-C that is meant for the user's command does not end it.
    const session = await start(node, document, { stdio: ['ignore', 'pipe', 'pipe'], detached: true });
    sessions.add(session);
    void session.ended.then(() => sessions.delete(session));
    if (closed) session.plugin.kill('SIGKILL');
    const port = await listening(session, node, () => {
      warn(`Nothing answers on port ${to.port} of ${node.name}, at its loopback address.`);
      refusing = node.name;
      session.plugin.kill('SIGKILL');
    });
    session.plugin.once('exit', () => (current = undefined));
    return port;
  }

  async function open(): Promise<number> {
    const nodes = await to.nodes();
    const first = nodes.findIndex(({ name }) => name === refusing) + 1;
    let failure = new CliError(EXIT.failed, `No running node serves port ${to.port}.`, 'See "drover status".');
    for (const node of [...nodes.slice(first), ...nodes.slice(0, first)]) {
      if (closed) break;
      try {
        return await openOn(node);
      } catch (error) {
        if (!(error instanceof NotConnected)) throw error;
        failure = error;
      }
    }
    throw failure;
  }

  return {
    port: () =>
      (current ??= open().catch((error: unknown) => {
        current = undefined;
        throw error;
      })),
    async close() {
      closed = true;
      for (const { plugin } of sessions) plugin.kill('SIGKILL');
      await current?.catch(() => undefined);
      await Promise.all([...sessions].map(({ ended }) => ended));
    },
  };
}
