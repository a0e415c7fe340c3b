import { ensureTerraform, offlineTerraform } from '@drover/bench/terraform/program';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sandbox } from './sandbox.ts';

const SANDBOX_PROVIDER = 'provider "aws" {\n  skip_metadata_api_check = true\n}\n';

/** Has real Terraform plan a folder against the sandbox, and gives each resource's change. */
export async function terraformPlan(sandbox: Sandbox, folder: string) {
  writeFileSync(join(folder, 'sandbox_override.tf'), SANDBOX_PROVIDER);
  const terraform = await offlineTerraform(await ensureTerraform(console.log), sandbox.aws, folder);
  await terraform('plan', '-input=false', '-out=plan');
  return JSON.parse(await terraform('show', '-json', 'plan')).resource_changes;
}
