import type { OperationDetail } from '@drover/core/contract';
import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';
import { follow, startOperation } from '../follow.ts';
import { commandLine } from '../shell.ts';
import { failedOperation } from '../views/outcome.ts';
import { table } from '../views/table.ts';

interface TokensOptions extends Options {
  readonly revoke?: boolean;
  readonly all?: boolean;
  readonly id?: string;
  readonly role?: string;
  readonly holder?: string;
}

/** The tokens of one request share a row. */
const tokensText = (tokens: NonNullable<OperationDetail['tokens']>): string =>
  table(
    ['ID', 'ROLE', 'FOR', 'FROM', 'EXPIRES', 'HOLDER'],
    [...Map.groupBy(tokens, ({ id }) => id)].map(([id, alike]) => [
      id,
      alike[0]?.roles.join(','),
      alike.map(({ software }) => software).join(','),
      alike[0]?.source,
      alike[0]?.expiresAt.replace(/\.\d+/, ''),
      alike[0]?.holder,
    ]),
  );

export async function tokens(context: Context, name: string, options: TokensOptions): Promise<void> {
  const { revoke, all = false, id, role, holder } = options;
  const isChosen = [id, role, holder].some((value) => value !== undefined);
  if (revoke ? isChosen === all : all) {
    const hint = 'Give --revoke with --id, --role or --holder, or else with --all.';
    throw new CliError(EXIT.badInput, 'It is not clear which tokens to revoke.', hint);
  }
  const { terminal } = context;
  const client = await createClient(context, options);
  const query = { id, role, holder, all: all ? 'true' : undefined };
  const request = () => client.tokens(name, revoke ? 'revoke' : 'list', query);
  const operation = await follow(context, client, options, await startOperation(context, options, name, request));
  if (operation.state === 'failed') throw failedOperation(operation, options);

  const { tokens = [] } = operation;
  // A misspelt name must not pass for a leaver who has been locked out.
  if (revoke && isChosen && tokens.length === 0) {
    const hint = `To list them: ${commandLine(options, 'tokens', name)}`;
    throw new CliError(EXIT.failed, `No token of ${name} matches, so none was revoked.`, hint);
  }
  if (options.json) terminal.printJson({ tokens });
  else if (tokens.length === 0) terminal.note(`${name} has no ${isChosen ? 'such tokens' : 'tokens of roles'}.`);
  else terminal.print(`${revoke ? 'Revoked:\n' : ''}${tokensText(tokens)}`);
}
