import { Option } from 'commander';
import type { Options } from './context.ts';
import { JSON_FLAG, pathSegment, type Kit } from './definitions.ts';

/** The flag that asks for a role's tokens. It cannot go with the flag `other`. */
export const roleOption = (other: string): Option =>
  new Option('--role <role>', 'with new tokens of this role, which expire').argParser(pathSegment).conflicts(other);

export const LIFETIME_FLAG = [
  '--lifetime <time>',
  "how long they last, such as 30m (default: the role's longest)",
] as const;

/** Handing out access to a cluster, and taking it back. */
export function defineAccessCommands({ context, onCluster, options }: Kit): void {
  onCluster('credentials', "print shell exports for a cluster's APIs, and write its CA")
    .addOption(roleOption('joining'))
    .option(...LIFETIME_FLAG)
    .option('--dir <folder>', 'where to write the files')
    .option('--joining', "write the keys and tokens with which another stack's cluster can join this one")
    .addOption(new Option('--metrics', 'only what a scraper of its metrics needs').conflicts(['joining', 'role']))
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/credentials.ts')).credentials(context, name, options(given)),
    );
  onCluster('ca', "print the certificate of a cluster's CA")
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/credentials.ts')).ca(context, name, options(given)),
    );
  onCluster('tokens', "list or revoke the tokens of a cluster's roles")
    .option('--id <id>', 'only those with this id')
    .option('--role <role>', 'only those of this role')
    .option('--holder <name>', "only those of this ARN, its last part, or a sign-in's name")
    .option('--revoke', 'revoke them')
    .option('--all', 'with --revoke: those of every role and holder')
    .option(...JSON_FLAG)
    .action(async (name: string, given: Options) =>
      (await import('./commands/tokens.ts')).tokens(context, name, options(given)),
    );
}
