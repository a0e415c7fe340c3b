import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { awsEnvironment } from '@drover/sandbox/cloud/client-config';
import { IMAGES } from '@drover/sandbox/gateway/ec2/images';
import { cached } from '@drover/sandbox/programs/cache';
import { hasMicromamba, installFromCondaForge } from '@drover/sandbox/programs/conda';
import type { Log } from '@drover/sandbox/programs/execute';
import { run, type Sandbox } from '../sandbox.ts';

const [VERSION, PROVIDER] = ['1.15.5', '6.46.0'];

export interface Variant {
  readonly parallelism: number;
  readonly mapped: boolean;
}

export function ensureTerraform(log: Log): Promise<string> {
  return cached(`terraform-${VERSION}-aws-${PROVIDER}`, (folder, execute) => {
    if (!hasMicromamba()) throw new Error('This row gets Terraform from conda-forge. Install micromamba to run it.');
    log(`Installing Terraform ${VERSION} and its AWS provider ${PROVIDER} from conda-forge (first run only)`);
    return installFromCondaForge(execute, folder, [`terraform=${VERSION}`, `terraform-provider-aws=${PROVIDER}`]);
  });
}

/** Initializes a working directory that can reach only the sandbox, and returns how to run Terraform there. */
export async function offlineTerraform(
  installation: string,
  { endpoint, credentials }: Sandbox['aws'],
  cwd: string,
  variables: NodeJS.ProcessEnv = {},
): Promise<(verb: string, ...args: string[]) => Promise<string>> {
  const env = {
    ...awsEnvironment(endpoint, credentials),
    ...{ PATH: process.env['PATH'], HOME: cwd, CHECKPOINT_DISABLE: '1', TF_IN_AUTOMATION: '1' },
    // Any request for another host ends at the gateway, which proxies nothing.
    ...{ HTTP_PROXY: endpoint, HTTPS_PROXY: endpoint },
    ...variables,
  };
  const terraform = (verb: string, ...args: string[]) =>
    run([join(installation, 'bin/terraform'), verb, '-no-color', ...args], { cwd, env });
  await terraform('init', '-input=false', `-plugin-dir=${join(installation, 'plugins')}`);
  return terraform;
}

/** Returns how to apply and destroy the benchmark's configuration. */
export async function terraformIn(
  sandbox: Sandbox,
  installation: string,
  { nodes, parallelism, mapped }: Variant & { readonly nodes: number },
): Promise<(verb: 'apply' | 'destroy') => Promise<string>> {
  const cwd = join(sandbox.directory, 'terraform');
  mkdirSync(cwd);
  copyFileSync(join(import.meta.dirname, 'main.tf'), join(cwd, 'main.tf'));
  const terraform = await offlineTerraform(installation, sandbox.aws, cwd, {
    TF_VAR_endpoint: sandbox.aws.endpoint,
    TF_VAR_image: IMAGES[0]?.id,
    TF_VAR_nodes: `${nodes}`,
    TF_VAR_mapped: `${mapped}`,
  });
  return (verb) => terraform(verb, '-input=false', '-auto-approve', `-parallelism=${parallelism}`);
}
