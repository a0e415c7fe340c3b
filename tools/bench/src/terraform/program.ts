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

/** Initializes a working directory that can reach only the sandbox, and returns how to apply and destroy it. */
export async function terraformIn(
  sandbox: Sandbox,
  installation: string,
  { nodes, parallelism, mapped }: Variant & { readonly nodes: number },
): Promise<(verb: 'apply' | 'destroy') => Promise<string>> {
  const [cwd, { endpoint, credentials }] = [join(sandbox.directory, 'terraform'), sandbox.aws];
  mkdirSync(cwd);
  copyFileSync(join(import.meta.dirname, 'main.tf'), join(cwd, 'main.tf'));
  const env = {
    ...awsEnvironment(endpoint, credentials),
    ...{ PATH: process.env['PATH'], HOME: cwd, CHECKPOINT_DISABLE: '1', TF_IN_AUTOMATION: '1' },
    // Any request for another host ends at the gateway, which proxies nothing.
    ...{ HTTP_PROXY: endpoint, HTTPS_PROXY: endpoint },
    ...{ TF_VAR_endpoint: endpoint, TF_VAR_image: IMAGES[0]?.id, TF_VAR_nodes: `${nodes}`, TF_VAR_mapped: `${mapped}` },
  };
  const terraform = (...args: string[]) =>
    run([join(installation, 'bin/terraform'), ...args, '-no-color', '-input=false'], { cwd, env });
  await terraform('init', `-plugin-dir=${join(installation, 'plugins')}`);
  return (verb) => terraform(verb, '-auto-approve', `-parallelism=${parallelism}`);
}
