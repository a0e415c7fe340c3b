import { VERSION } from '@drover/core';
import { ALL_CONSENTS, CONSENTS } from '@drover/core/model';
import { Command, CommanderError, Option } from 'commander';
import { defineAccessCommands } from './access-commands.ts';
import type { Context, Options } from './context.ts';
import { JSON_FLAG, nodeCount, pathSegment, VERBOSE_FLAG, YES_FLAG } from './definitions.ts';
import { CliError, EXIT } from './errors.ts';
import { EXAMPLES } from './examples.ts';
import { refuse } from './refusal.ts';
import { defineInspectionCommands, defineSetupCommands } from './tool-commands.ts';
import { usageError } from './usage.ts';

const FOOTER = `
The API is at DROVER_ENDPOINT, or else wherever the stack's outputs say.
Exit status: 0 done, 1 the operation failed, 2 bad input or usage.`;

/** Each command loads its own code, so that none pays for another's libraries. */
function defineCommands(program: Command, context: Context): void {
  const onFile = (name: string, summary: string): Command =>
    program.command(name).description(summary).argument('<file>', 'a cluster file, or - for standard input');
  const onCluster = (name: string, summary: string): Command =>
    program.command(name).description(summary).argument('<name>', "the cluster's name", pathSegment);
  const options = <More>(given: More): Options & More => ({
    command: context.env.DROVER_COMMAND,
    ...program.opts<Options>(),
    ...given,
  });
  const upgrade = ['--upgrade', "move pinned images and versions to today's defaults"] as const;
  const updateNodes = ['--update-nodes', "restart nodes that an earlier Drover set up, with today's setup"] as const;
  const withConsent = (command: Command): Command =>
    ALL_CONSENTS.reduce((sofar, consent) => sofar.option(`--${consent}`, CONSENTS[consent].help), command);

  onFile('validate', 'check a cluster file, offline')
    .option('--json', 'print the spec with its defaults filled in')
    .action(async (file: string, given: Options) =>
      (await import('./commands/validate.ts')).validate(context, file, given),
    );
  onFile('user-data', "print a group's user-data as EC2 would get it, before base64")
    .requiredOption('--group <group>', 'the group')
    .option('--standalone', 'leave out the gates, for a machine that Drover does not manage')
    .action(async (file: string, given: { group: string }) =>
      (await import('./commands/user-data.ts')).userData(context, file, given),
    );
  onFile('plan', 'show what apply would change')
    .option(...upgrade)
    .option(...updateNodes)
    .option('--out <plan>', 'save the plan, for apply --plan')
    .addOption(new Option('--markdown', 'print Markdown, for a pull request').conflicts('json'))
    .option('--detailed-exit-code', 'exit with 3 if there are changes')
    .option(...JSON_FLAG)
    .action(async (file: string, given: Options) =>
      (await import('./commands/plan.ts')).plan(context, file, options(given)),
    );
  withConsent(onFile('apply', 'create, change, repair or resume a cluster'))
    .option(...upgrade)
    .option(...updateNodes)
    .option('--plan <plan>', 'carry out a saved plan, if it still holds, without asking')
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (file: string, given: Options) =>
      (await import('./commands/apply.ts')).apply(context, file, options(given)),
    );
  withConsent(onCluster('replace', 'give one node a new instance'))
    .argument('<node>', "the node's name", pathSegment)
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, node: string, given: Options) =>
      (await import('./commands/replace.ts')).replace(context, name, node, options(given)),
    );
  onCluster('cancel', 'stop the running operation at a safe point')
    .option('--now', 'do not wait until every node serves again')
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/cancel.ts')).cancel(context, name, options(given)),
    );
  program
    .command('volumes')
    .description('list or delete the volumes that outlived their nodes')
    .argument('[name]', 'only those of this cluster', pathSegment)
    .option('--delete <ids...>', 'delete these')
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string | undefined, given: Options) =>
      (await import('./commands/volumes.ts')).volumes(context, name, options(given)),
    );
  program
    .command('list')
    .description('list the clusters')
    .option(...JSON_FLAG)
    .action(async (given: Options) => (await import('./commands/list.ts')).list(context, options(given)));
  onCluster('status', "show a cluster's state, nodes, volumes and endpoints")
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/status.ts')).status(context, name, options(given)),
    );
  onCluster('operations', "list a cluster's operations, or show one")
    .argument('[id]', "an operation's id", pathSegment)
    .option('-f, --follow', 'follow the operation, or else the latest, to its end')
    .option(...VERBOSE_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, id: string | undefined, given: Options) =>
      (await import('./commands/operations.ts')).operations(context, name, id, options(given)),
    );
  defineAccessCommands({ program, context, onCluster, options });
  onCluster('kubeconfig', 'print a kubeconfig for one of its Kubernetes clusters')
    .argument('<cluster>', 'the name of the Kubernetes cluster')
    .option('--json', 'changes nothing: the kubeconfig is JSON')
    .action(async (name: string, cluster: string, given: Options) =>
      (await import('./commands/kubeconfig.ts')).kubeconfig(context, name, cluster, options(given)),
    );
  const upkeep = () => import('./commands/upkeep.ts');
  onCluster('backup', "back up a cluster's state now")
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) => (await upkeep()).backup(context, name, options(given)));
  onCluster('backups', "list a cluster's backups and their snapshots")
    .option('--backup <id>', 'only this backup', pathSegment)
    .option('--export <dir>', "write a sealed copy of the newest, with the cluster's file and secrets")
    .option('--recipient <cert>', 'the certificate whose key can open that copy')
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options & { export?: string; recipient?: string }) =>
      (given.export ?? given.recipient) !== undefined
        ? (await import('./commands/export-backup.ts')).exportBackup(context, name, options(given))
        : (await upkeep()).backups(context, name, options(given)),
    );
  withConsent(onCluster('restore', "bring back a volume, a cluster's servers or a deleted cluster from a backup"))
    .option('--backup <id>', 'another backup than the newest', pathSegment)
    .option('--volume <volume>', 'restore only NODE/VOLUME or this CSI volume, and keep the old one')
    .option('--part <part>', 'restore only this Kubernetes cluster, as rancher.clusters.NAME')
    .addOption(
      new Option('--from <copy>', 'rebuild it from a copy in a folder or at s3://…').conflicts(['volume', 'part']),
    )
    .option('--key <key>', 'the private key that opens the copy; it stays on this machine')
    .option('--file <file>', "the cluster file for this place, in place of the copy's own")
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      ['from', 'key', 'file'].some((flag) => flag in given)
        ? (await import('./commands/restore-copy.ts')).restoreCopy(context, name, options(given))
        : (await import('./commands/restore.ts')).restore(context, name, options(given)),
    );
  withConsent(onCluster('recover', 'give a cluster its quorum back, from the servers and state volumes that are left'))
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/restore.ts')).recover(context, name, options(given)),
    );
  onCluster('rotate', 'replace all tokens, gossip keys and certificates, and revoke the old')
    .option('--ca', 'also replace the CA and the seed')
    .option('--allow-downtime', 'restart a lone server')
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) => (await upkeep()).rotate(context, name, options(given)));
  onCluster('patch', "update the nodes' packages and reboot where needed, in rounds")
    .option('--allow-downtime', 'reboot a lone server')
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) => (await upkeep()).patch(context, name, options(given)));
  onCluster('diagnose', "gather a cluster's health and logs, and name the cause of each fault")
    .argument('[node]', 'look at this node only', pathSegment)
    .option(...VERBOSE_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, node: string | undefined, given: Options) =>
      (await upkeep()).diagnose(context, name, node, options(given)),
    );
  onCluster('scale', 'set the size of a group, within its autoscale')
    .argument('<group>', "the group's name", pathSegment)
    .argument('<count>', 'how many nodes', nodeCount)
    .option('--allow-remove', 'let plain machines go with their root disks')
    .option(...JSON_FLAG)
    .action(async (name: string, group: string, count: number, given: Options) =>
      (await upkeep()).scale(context, name, group, count, options(given)),
    );
  onCluster('pause', 'switch automatic repair and autoscaling off').action(async (name: string, given: Options) =>
    (await upkeep()).pause(context, name, true, options(given)),
  );
  onCluster('resume', 'switch them on again').action(async (name: string, given: Options) =>
    (await upkeep()).pause(context, name, false, options(given)),
  );
  onCluster('delete', 'delete a cluster, and list what is kept')
    .option(...YES_FLAG)
    .option('--delete-volumes', 'also delete the volumes that would be kept')
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/delete.ts')).deleteCluster(context, name, options(given)),
    );
  onCluster('release', 'give a cluster up while it runs, and write its secrets and Terraform imports')
    .option('--dir <folder>', 'a new or empty folder for the files (default: NAME-released)')
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/release.ts')).release(context, name, options(given)),
    );
  for (const define of [defineInspectionCommands, defineSetupCommands])
    define({ program, context, onCluster, options });
  program
    .command('sandbox')
    .description('run the local cloud: up, down, env, exec, reload')
    .argument('[arguments...]')
    .allowUnknownOption()
    .action(() => {
      throw new CliError(EXIT.badInput, 'No option can come before "sandbox".');
    });
}

/** Runs one command line and returns its exit status. */
export async function run(args: readonly string[], context: Context): Promise<number> {
  const { terminal } = context;
  const program = new Command('drover')
    .description('Turns one cluster file into working, secured machines on AWS.')
    .version(VERSION)
    .option('--profile <name>', 'the AWS profile')
    .option('--region <region>', "the stack's region")
    .option('--stack <name>', "the stack's name, if it is not Drover")
    .addHelpText('after', FOOTER)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => terminal.print(text.trimEnd()),
      writeErr: (text) => terminal.note(text.trimEnd()),
      outputError: () => undefined,
    })
    .showSuggestionAfterError(false)
    .exitOverride();
  defineCommands(program, context);
  for (const command of program.commands)
    command.addHelpText('after', `\nExample:\n  drover ${EXAMPLES[command.name()]}`);

  try {
    await program.parseAsync(args, { from: 'user' });
    return EXIT.done;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done;
    // The flag is read from the words themselves, as they may have failed to parse.
    const json = args.slice(0, [...args, '--'].indexOf('--')).includes('--json');
    return refuse(terminal, error instanceof CommanderError ? usageError(program, error) : error, json);
  }
}
