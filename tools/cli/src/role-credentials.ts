import type { Credentials } from '@drover/core/software';
import type { Client } from './api/client.ts';
import type { Context } from './context.ts';
import { CliError, EXIT } from './errors.ts';
import { failureText } from './views/operation.ts';

export interface RoleOptions {
  readonly role?: string;
  readonly lifetime?: string;
}

export function checkRoleOptions({ role, lifetime }: RoleOptions): void {
  if (lifetime !== undefined && role === undefined)
    throw new CliError(EXIT.badInput, 'Only the tokens of a role expire.', 'Give --role, or leave --lifetime out.');
}

/** Has new tokens issued. A role's grant cannot read operations, so this follows its own route. */
export async function roleCredentials(
  { clock, terminal }: Context,
  client: Client,
  name: string,
  { role, lifetime }: RoleOptions & { readonly role: string },
): Promise<Credentials & { readonly expiresAt?: string }> {
  const operation = await client.issueTokens(name, role, lifetime);
  for (;;) {
    await clock.sleep(400);
    const { state, failure, credentials, expiresAt } = await client.roleTokens(name, role, operation.id);
    if (state === 'failed') throw new CliError(EXIT.failed, failureText({ ...operation, failure }));
    if (!credentials) continue;
    terminal.note(`The tokens of ${role} expire at ${expiresAt}.`, 'dim');
    return { ...credentials, expiresAt };
  }
}
