import { Argument } from 'commander';
import { LIFETIME_FLAG, roleOption } from './access-commands.ts';
import type { Options } from './context.ts';
import { JSON_FLAG, nodeAndPort, portNumber, VERBOSE_FLAG, wholeNumber, YES_FLAG, type Kit } from './definitions.ts';

const LIKE_FLAG = ['--like <file>', 'use the network and tags of this cluster file'] as const;

/** Getting started: the stack, a first file, and the shell. */
export function defineSetupCommands({ program, context, options }: Kit): void {
  program
    .command('deploy')
    .description('deploy or upgrade the control plane in your AWS account')
    .option('--set <name=value...>', 'a stack setting, which later deployments keep')
    .option('--unset <name...>', 'give a deployed setting its default again')
    .option('--reset', 'start from the defaults, not from the deployed settings')
    .option('--bootstrap', 'first prepare the account and region for CDK')
    .option('--synth', 'only print the CloudFormation template')
    .option(...YES_FLAG)
    .action(async (given: Options) => (await import('./commands/deploy.ts')).deploy(context, options(given)));
  program
    .command('doctor')
    .description('check your credentials, the stack and the account')
    .option(...LIKE_FLAG)
    .option(...JSON_FLAG)
    .action(async (given: Options) => (await import('./commands/doctor.ts')).doctor(context, options(given)));
  program
    .command('selftest')
    .description('build, check and delete a small cluster, and write a report')
    .option(...LIKE_FLAG)
    .option('--full', 'go on to try each image, Arm, spot, CSI and more, a cluster at a time')
    .option('--report <file>', 'where to write the report')
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (given: Options) => (await import('./commands/selftest.ts')).selftest(context, options(given)));
  program
    .command('init')
    .description('write a commented cluster file to start from')
    .argument('[file]', 'the new file', 'cluster.yaml')
    .option('--kind <kind>', 'machines, or the software to run, such as nomad (the default)')
    .option('--name <name>', "the cluster's name, if not the file's")
    .action(async (file: string, given: Options) =>
      (await import('./commands/init.ts')).init(context, file, options(given)),
    );
  program
    .command('schema')
    .description("print the cluster file's JSON Schema, for editors")
    .option('--json', 'changes nothing: the schema is JSON')
    .action(async () => (await import('./commands/init.ts')).schema(context));
  program
    .command('completion')
    .description('print a script for tab completion')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh']))
    .action(async (shell: 'bash' | 'zsh') =>
      context.terminal.print((await import('./completion.ts')).completionScript(program, shell)),
    );
}

/** Looking into a cluster that exists. */
export function defineInspectionCommands({ context, onCluster, options }: Kit): void {
  onCluster('watch', 'follow the latest operation to its end')
    .option(...VERBOSE_FLAG)
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/operations.ts')).operations(context, name, undefined, {
        ...options(given),
        follow: true,
      }),
    );
  onCluster('export', "print a cluster's file")
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/export.ts')).exportFile(context, name, options(given)),
    );
  onCluster('inventory', 'print an Ansible inventory, as JSON')
    .option('--public', 'use public addresses where nodes have one')
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/inventory.ts')).inventory(context, name, options(given)),
    );
  onCluster('exec', 'run a command as root on nodes, with your own AWS rights')
    .argument('<command...>', 'the program and its arguments, after --')
    .option('--group <group>', 'only on this group')
    .option('--node <node>', 'only on this node')
    .option('--timeout <seconds>', 'how long it may run (default: 600)', wholeNumber)
    .option(...JSON_FLAG)
    .action(async (name: string, words: string[], given: Options) =>
      (await import('./commands/exec.ts')).exec(context, name, words, options(given)),
    );
  onCluster('shell', 'open a shell on a node, with your own AWS rights')
    .argument('<node>', "the node's name")
    .action(async (name: string, node: string, given: Options) =>
      (await import('./commands/shell.ts')).shell(context, name, node, options(given)),
    );
  onCluster('tunnel', "bring a cluster's UIs and APIs to localhost, with your own AWS rights")
    .argument('[command...]', 'after --, a command to run with the addresses and tokens set')
    .addOption(roleOption('to'))
    .option(...LIFETIME_FLAG)
    .option('--port <port>', 'the first local port (default: free ones)', portNumber)
    .option('--to <node:port>', 'forward this port instead', nodeAndPort)
    .option(...JSON_FLAG)
    .action(async (name: string, words: string[], given: Options) =>
      (await import('./commands/tunnel.ts')).tunnel(context, name, words, options(given)),
    );
  onCluster('logs', "print the end of a node's journal, with your own AWS rights")
    .argument('<node>', "the node's name")
    .option('--unit <unit>', 'only this systemd unit')
    .option('--lines <count>', 'how many lines (default: 100)', wholeNumber)
    .option('-f, --follow', 'go on printing new lines, until Ctrl-C')
    .option(...JSON_FLAG)
    .action(async (name: string, node: string, given: Options) =>
      (await import('./commands/logs.ts')).logs(context, name, node, options(given)),
    );
}
