import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { credentialVariables } from '../credential-variables.ts';
import { checkRoleOptions, roleCredentials, type RoleOptions } from '../role-credentials.ts';
import { quote } from '../shell.ts';

export async function credentials(
  context: Context,
  name: string,
  options: Options & RoleOptions & { readonly dir?: string; readonly joining?: boolean; readonly metrics?: boolean },
): Promise<void> {
  checkRoleOptions(options);
  const { role, lifetime } = options;
  const client = await createClient(context, options);
  const given =
    role === undefined
      ? {
          ...(await (options.metrics ? client.metricsCredentials(name) : client.credentials(name, options.joining))),
          expiresAt: undefined,
        }
      : await roleCredentials(context, client, name, { role, lifetime });
  const env = credentialVariables(context, client, name, given, options.dir);
  const lines = Object.entries(env).map(([variable, value]) => `export ${variable}=${quote(value)}`);
  if (options.json) context.terminal.printJson({ env, expiresAt: given.expiresAt });
  else if (lines.length === 0) context.terminal.note(`${name} runs no software that has credentials.`);
  else context.terminal.print(lines.join('\n'));
}

export async function ca(context: Context, name: string, options: Options): Promise<void> {
  const view = await (await createClient(context, options)).ca(name);
  if (options.json) context.terminal.printJson(view);
  else context.terminal.print(view.certificate.trimEnd());
}
