import type { Context, Options } from '../context.ts';
import { CliError, EXIT } from '../errors.ts';
import { runFromSource } from '../source-tree.ts';

export interface DeployOptions extends Options {
  readonly set?: readonly string[];
  readonly bootstrap?: boolean;
  readonly synth?: boolean;
}

/** The CDK toolkit finds the account and the credentials as the AWS CLI does. */
export async function deploy({ env, terminal }: Context, options: DeployOptions): Promise<void> {
  const settings = [...(options.set ?? []), ...(options.stack ? [`stackName=${options.stack}`] : [])];
  const malformed = settings.find((setting) => !/^\w+=/.test(setting));
  if (malformed) throw new CliError(EXIT.badInput, `"${malformed}" is not a setting.`, 'Write it as NAME=VALUE.');
  if (!options.yes && !options.synth) await terminal.confirm("Deploy Drover's control plane, with its IAM roles?");
  if (options.region) env.AWS_REGION = options.region;

  const common = [
    ...settings.flatMap((setting) => ['--context', setting]),
    ...(options.profile ? ['--profile', options.profile] : []),
  ];
  const deploying = [...(options.bootstrap ? [['bootstrap']] : []), ['deploy', '--require-approval', 'never']];
  for (const command of options.synth ? [['synth', '--json']] : deploying) {
    if ((await runFromSource('node_modules/aws-cdk/bin/cdk', [...command, ...common], { inTree: true })) === 0)
      continue;
    const hint = 'Its reason is above. An account that CDK has never deployed to needs --bootstrap.';
    throw new CliError(EXIT.failed, `cdk ${command[0]} failed.`, hint);
  }
}
