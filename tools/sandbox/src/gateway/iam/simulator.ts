import type { Simulation } from '@cloud-copilot/iam-simulate';
import { ACCOUNT, arnOf, REGION } from '../account.ts';
import type { NamedPolicy, Rights } from './identities.ts';
import type { Need } from './needs.ts';

/** Undefined if the policies allow it, else the reason why not. */
export type Simulator = (principalArn: string, rights: Rights, need: Need) => Promise<string | undefined>;

const REASONS: Readonly<Record<string, string | undefined>> = {
  ExplicitlyDenied: 'a policy denies it',
  ImplicitlyDenied: 'no policy allows it',
};

/** The statements that could match a service's actions. The library validates all that it is given, every time. */
function about(service: string, { name, policy }: NamedPolicy): NamedPolicy[] {
  type Statement = { Action?: string | string[] };
  const mayMatch = (action: string) => action.toLowerCase().startsWith(`${service}:`) || !/^[\w-]+:/.test(action);
  const all = [(policy as { Statement: Statement | Statement[] }).Statement].flat();
  const Statement = all.filter(({ Action = '*' }) => [Action].flat().some(mayMatch));
  return Statement.length > 0 ? [{ name, policy: { ...policy, Statement } }] : [];
}

/** The library drops the keys of KMS's encryption context, so in policies and request alike they pass for tags. */
const withEncryptionContext = (simulation: Simulation): Simulation =>
  JSON.parse(
    JSON.stringify(simulation).replaceAll('"kms:EncryptionContext:', '"aws:PrincipalTag/kms-context:'),
  ) as Simulation;

/** The library is AGPL and so only a development dependency, which an installation may lack. */
export async function loadSimulator(log: (message: string) => void): Promise<Simulator> {
  let library: typeof import('@cloud-copilot/iam-simulate');
  try {
    library = await import('@cloud-copilot/iam-simulate');
  } catch (cause) {
    const message = '@cloud-copilot/iam-simulate is not installed, so IAM policies are not enforced.';
    if (process.env.CI === 'true') throw new Error(message, { cause });
    log(message);
    return async () => undefined;
  }

  return async (principal, rights, { action, resource, context, resourcePolicy, unlessDenied }) => {
    const [service = '', name = ''] = action.split(':');
    const wildcardOnly = await library.isWildcardOnlyAction(service, name).catch(() => undefined);
    if (wildcardOnly === undefined) return 'IAM has no such action';
    // The library reads `*` in a request as "any one resource"; to IAM it is a plain character.
    const literal = resource === '*' ? arnOf(service, 'no-resource') : resource.replaceAll('*', '_');
    const simulation = withEncryptionContext({
      request: {
        principal,
        action,
        resource: { resource: wildcardOnly ? '*' : literal, accountId: ACCOUNT },
        contextVariables: {
          'aws:PrincipalArn': principal,
          ...(principal.includes(':user/') && { 'aws:username': principal.replace(/.*\//, '') }),
          'aws:PrincipalAccount': ACCOUNT,
          'aws:ResourceAccount': resource.split(':')[4] || ACCOUNT,
          'aws:RequestedRegion': REGION,
          'aws:SecureTransport': 'true',
          ...Object.fromEntries((rights.tags ?? []).map(({ key, value }) => [`aws:PrincipalTag/${key}`, value])),
          ...(context as Record<string, string | string[]>),
        },
      },
      identityPolicies: rights.policies.flatMap((policy) => about(service, policy)),
      permissionBoundaryPolicies: rights.boundary,
      resourcePolicy,
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    });
    // This also drops the condition keys that AWS does not supply for the action and resource.
    const result = await library.runSimulation(simulation, {});
    const reason = (verdict: string) => (unlessDenied && verdict === 'ImplicitlyDenied' ? undefined : REASONS[verdict]);
    if (result.resultType !== 'error') return reason(result.overallResult);
    if (result.errors.message.endsWith('.resource.types')) return reason(library.runUnsafeSimulation(simulation, {}));
    return `the policies cannot be evaluated: ${JSON.stringify(result.errors)}`;
  };
}
