import type { Credentials } from '@drover/core/software';
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { createClient, type Client } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { credentialVariables } from '../credential-variables.ts';
import { CliError, EXIT, reasonOf } from '../errors.ts';
import { checkRoleOptions, roleCredentials, type RoleOptions } from '../role-credentials.ts';
import { browserProxy } from '../sessions/browser-proxy.ts';
import { forward } from '../sessions/forward.ts';
import { listenLocally } from '../sessions/local-port.ts';
import { routesOf, type RouteOptions } from '../sessions/routes.ts';
import { sessionManager } from '../sessions/session.ts';
import { commandLine } from '../shell.ts';
import { table } from '../views/table.ts';

export interface TunnelOptions extends Options, RoleOptions, RouteOptions {
  readonly port?: number;
}

/** A role's tokens are issued only for a command, as nothing else would get them. */
function credentialsFor(
  context: Context,
  client: Client,
  name: string,
  options: TunnelOptions,
  hasCommand: boolean,
): Promise<Credentials> {
  const { to, role, lifetime } = options;
  if (role !== undefined && hasCommand) return roleCredentials(context, client, name, { role, lifetime });
  return to || role !== undefined ? Promise.resolve({ env: {}, files: {} }) : client.credentials(name);
}

async function exitOf(child: ChildProcess): Promise<void> {
  const [status, signal] = (await once(child, 'exit').catch((error: unknown) => {
    throw new CliError(EXIT.badInput, `${child.spawnfile} could not be run: ${reasonOf(error)}`, 'Is it on the PATH?');
  })) as [number, null] | [null, NodeJS.Signals];
  if (status !== 0) throw new CliError(signal === null ? status : 128 + constants.signals[signal], '');
}

/** Stays open until it is interrupted or, if there is one, until `command` has ended. */
export async function tunnel(
  context: Context,
  name: string,
  [program, ...args]: readonly string[],
  options: TunnelOptions,
): Promise<void> {
  checkRoleOptions(options);
  const { terminal } = context;
  const client = await createClient(context, options);
  const routes = await routesOf(client, name, options);
  const start = await sessionManager(context, client, options);
  const credentials = await credentialsFor(context, client, name, options, program !== undefined);
  const warn = (text: string): void => terminal.note(text, 'yellow');

  const toClose: { close(): unknown }[] = [];
  let child: ChildProcess | undefined;
  const interrupted = new Promise<undefined>((resolve) =>
    terminal.onSignals(['SIGINT', 'SIGTERM', 'SIGHUP'], (signal) => {
      if (!child) resolve(undefined);
      // Ctrl-C has reached the command already.
      else if (signal !== 'SIGINT') child.kill(signal);
    }),
  );

  const forwards = routes.map((route) => ({ route, sessions: forward(start, route, warn) }));
  toClose.push(...forwards.map(({ sessions }) => sessions));
  try {
    const tunnels = [];
    const addresses: Record<string, string> = {};
    for (const [index, { route, sessions }] of forwards.entries()) {
      const ca = route.ca ?? (route.api && credentials.files[route.api.ca]?.content);
      const plain = ca ? browserProxy(sessions, ca) : undefined;
      const local = await listenLocally(options.port ? options.port + index : 0, sessions, warn, plain);
      toClose.push(local);
      const address = `127.0.0.1:${local.port}`;
      if (route.api) addresses[route.api.address] = `https://${address}`;
      tunnels.push({ name: route.name, address, ui: plain && `http://${address}/ui/` });
    }
    if (!(await Promise.race([Promise.all(forwards.map(({ sessions }) => sessions.port())), interrupted])))
      throw new CliError(EXIT.interrupted, '');

    const listing = table(
      ['TUNNEL', 'ADDRESS', 'UI'],
      tunnels.map(({ name, address, ui }) => [name, address, ui]),
    );
    if (program !== undefined) {
      terminal.note(listing, 'dim');
      const env = { ...context.env, ...credentialVariables(context, client, name, credentials), ...addresses };
      child = spawn(program, args, { stdio: 'inherit', env });
      return await exitOf(child);
    }
    const { role, lifetime } = options;
    const flags = [...(role ? ['--role', role] : []), ...(lifetime ? ['--lifetime', lifetime] : [])];
    const usage = [
      `\nIn another shell:\n  eval "$(${commandLine(options, 'credentials', name, ...flags)})"`,
      ...Object.entries(addresses).map(([variable, value]) => `  export ${variable}=${value}`),
    ];
    if (options.json) terminal.printJson({ tunnels, env: addresses });
    else terminal.print([listing, ...(options.to ? [] : usage)].join('\n'));
    terminal.note('\nCtrl-C closes the tunnel.', 'dim');
    await interrupted;
  } finally {
    await Promise.all(toClose.map((part) => Promise.resolve(part.close())));
  }
}
