import { paginateGetParametersByPath, SSMClient } from '@aws-sdk/client-ssm';
import { deriveSecrets } from '@drover/core/state';
import type { Sandbox } from './sandbox.ts';

/** A cluster's root secrets, and the tokens with which Drover itself works. `credentials` gives none of these. */
export async function ownSecrets(sandbox: Sandbox, cluster: string) {
  const request = { Path: '/drover', Recursive: true, WithDecryption: true };
  const pages = await Array.fromAsync(paginateGetParametersByPath({ client: new SSMClient(sandbox.aws) }, request));
  const all = pages.flatMap(({ Parameters = [] }) => Parameters).filter(({ Name }) => Name.includes(`/${cluster}/`));
  const [root, issued] = ['root', 'issued'].map((part) =>
    JSON.parse(all.find(({ Name }) => Name.endsWith(`/${part}`)).Value),
  );
  const derived = (program: string) => deriveSecrets(root).at(root.generation).uuid(program, 'management-token');
  return {
    root,
    consul: derived('consul'),
    nomad: derived('nomad'),
    vault: issued['vault/drover-token']?.split(':')[1],
    rancher: issued['rancher/token'] && JSON.parse(issued['rancher/token']).token.split(':')[1],
  };
}
