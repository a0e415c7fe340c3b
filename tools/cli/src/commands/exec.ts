import { createClient } from '../api/client.ts';
import type { Context, Options } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';
import { chosenNodes } from '../nodes.ts';
import { runOnNodes } from '../run-command.ts';
import { quote } from '../shell.ts';

export interface ExecOptions extends Options {
  readonly group?: string;
  readonly node?: string;
  readonly timeout?: number;
}

export async function exec(
  context: Context,
  name: string,
  words: readonly string[],
  options: ExecOptions,
): Promise<void> {
  const { terminal } = context;
  const client = await createClient(context, options);
  const nodes = chosenNodes(await client.cluster(name), options);
  const script = `set -a; [ ! -e /etc/drover/node.env ] || . /etc/drover/node.env; exec ${words.map(quote).join(' ')}`;
  const results = await runOnNodes(context, client, nodes, script, options.timeout ?? 600);

  if (options.json) terminal.printJson({ results });
  for (const { node, stdout, stderr } of options.json ? [] : results) {
    const marked = (text: string): string =>
      options.node ? text.trimEnd() : text.trimEnd().replace(/^/gm, `${node}: `);
    if (stdout) terminal.print(marked(stdout));
    if (stderr) terminal.note(marked(stderr));
  }
  const failed = results.filter(({ status }) => status !== 0).map(({ node }) => node);
  if (failed.length > 0) throw new CliError(EXIT.failed, `The command failed on ${failed.join(', ')}.`);
}
