import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isIPv4 } from 'node:net';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { checkoutProblem } from './cloud/checkout.ts';
import { remoteControl } from './daemon/control.ts';
import { sandboxDirectory, type Serving } from './daemon/directory.ts';
import { chooseHosts, HOST_DESCRIPTIONS } from './daemon/host-choice.ts';
import { down, findSandbox, up } from './daemon/lifecycle.ts';
import { shellExports } from './daemon/shell-environment.ts';
import type { HostKind } from './programs/host-kinds.ts';
import { sessionPluginFolder } from './programs/session-plugin.ts';

const directory = sandboxDirectory();
const note = (line: string) => console.error(line);

function runningSandbox(): Serving {
  const serving = findSandbox(directory);
  if (!serving) throw new Error(`No sandbox is running in ${directory}. Start one with "drover sandbox up".`);
  return serving;
}

function parseCheckout(given: string): string {
  const checkout = resolve(given);
  const problem = checkoutProblem(checkout);
  if (problem) throw new InvalidArgumentError(`${problem} Give the top folder of a clone or a git worktree.`);
  return checkout;
}

async function bringUp(options: {
  hosts?: HostKind;
  stack?: string;
  rateLimits?: boolean;
  hostile?: boolean;
}): Promise<void> {
  const running = findSandbox(directory);
  if (
    running &&
    (options.stack || options.rateLimits || options.hostile || running.hosts !== (options.hosts ?? running.hosts))
  ) {
    const hosts = HOST_DESCRIPTIONS[running.hosts];
    throw new Error(`The sandbox is already up, with ${hosts}. To change it, run "drover sandbox down" first.`);
  }
  const { hosts, apiUrl } =
    running ?? (await up({ ...options, directory, hosts: await chooseHosts(options.hosts, note) }, note));
  console.log(`The sandbox is ${running ? 'already ' : ''}up at ${apiUrl}, with ${HOST_DESCRIPTIONS[hosts]}.`);
  if (options.stack) note(`It runs the stack of ${options.stack}. "sandbox reload" upgrades it to this checkout's.`);
  note(`Point this shell at it with: eval "$(${process.env.DROVER_COMMAND ?? 'drover'} sandbox env)"`);
}

async function printEnvironment(): Promise<void> {
  const serving = runningSandbox();
  // Only "tunnel" and "shell" need the plugin, and they say so when it is missing.
  const plugin =
    serving.hosts !== 'simulated'
      ? await sessionPluginFolder(note).catch((error: Error) => void note(error.message))
      : undefined;
  console.log(shellExports(serving, directory, plugin));
}

async function exec(node: string, argv: string[]): Promise<void> {
  // Once options are passed through, the separator is too.
  const command = argv[0] === '--' ? argv.slice(1) : argv;
  if (command.length === 0) program.error('error: missing the command to run');
  const [file = '', ...args] = await remoteControl(runningSandbox()).commandLine(node, command);
  const child = spawn(file, args, { stdio: 'inherit' });
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, () => child.kill(name));
  const [status, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
  process.exitCode = signal === null ? status : 128 + constants.signals[signal];
}

function parseUrl(given: string): URL {
  const url = URL.parse(given);
  if (!url?.hostname) throw new InvalidArgumentError('Give a URL as "drover status" lists it.');
  return url;
}

function parseAddress(given: string): string {
  if (!isIPv4(given)) throw new InvalidArgumentError('Give an IPv4 address.');
  return given;
}

async function forward({ protocol, hostname, port }: URL, { from }: { from?: string }): Promise<void> {
  const listener = Number(port) || (protocol === 'https:' ? 443 : 80);
  console.log(`${protocol}//127.0.0.1:${await remoteControl(runningSandbox()).forward(hostname, listener, from)}`);
}

const program = new Command('drover sandbox')
  .description('Runs the stack on this machine. Its state is kept in DROVER_SANDBOX_DIR.')
  .enablePositionalOptions()
  .exitOverride();
program
  .command('up')
  .description('start the sandbox, and return once it is serving')
  .addOption(new Option('--hosts <kind>', 'containers where they can run').choices(Object.keys(HOST_DESCRIPTIONS)))
  .option('--stack <dir>', 'deploy the stack of another checkout, which "reload" then upgrades', parseCheckout)
  .option('--rate-limits', 'throttle calls as AWS does')
  .option('--hostile', 'lag as AWS does, in an account with GuardDuty and awkward defaults')
  .action(bringUp);
program
  .command('down')
  .description('end the sandbox and discard its clusters')
  .action(async () => console.log((await down(directory)) ? 'The sandbox is down.' : 'No sandbox was running.'));
program
  .command('env')
  .description('print shell exports that point drover and the AWS CLI at the sandbox')
  .action(printEnvironment);
program
  .command('exec')
  .description('run a command as root on a container host or virtual machine')
  .usage('NODE -- COMMAND...')
  .argument('<node>', "a node's name or an instance id")
  .argument('<command...>')
  .passThroughOptions()
  .action(exec);
program
  .command('forward')
  .description('print a loopback URL that leads to a load balancer')
  .argument('<url>', 'an endpoint, as "drover status" lists it', parseUrl)
  .option('--from <address>', "the caller's address, as the balancer's security groups see it", parseAddress)
  .action(forward);
program
  .command('check')
  .description('run the scheduled check now, and return once its result is recorded')
  .action(async () => {
    await remoteControl(runningSandbox()).fireSchedules();
    console.log('The check has run. "drover status CLUSTER" shows what it found.');
  });
program
  .command('reload')
  .description("update the stack to this checkout's as CloudFormation would, keeping the clusters")
  .action(async () => {
    await remoteControl(runningSandbox()).reload();
    console.log('The sandbox runs the current source.');
  });

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    note(error instanceof Error ? error.message : String(error));
    process.exitCode = 1;
  }
}
