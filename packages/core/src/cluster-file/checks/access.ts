import type { Problem } from '../../errors.ts';
import type { Oidc } from '../../model/fields/access-roles.ts';
import { under, type Findings } from '../../model/findings.ts';
import type { ClusterSpec } from '../../model/spec.ts';
import { SOFTWARE } from '../../software/registry.ts';

const OFFERING = SOFTWARE.flatMap(({ name, access }) => (access.roles ? [{ name, roles: access.roles }] : []));

function* checkRoles(spec: ClusterSpec): Findings {
  for (const [role, fields] of Object.entries(spec.access?.roles ?? {})) {
    const used = OFFERING.filter(({ roles }) => roles.policyOf(fields) !== undefined);
    if (used.length === 0) {
      const hint = `Give it one or more of ${OFFERING.map(({ name }) => name).join(', ')}.`;
      yield { path: [role], message: 'has no policy', hint };
    }
    for (const { name } of used.filter(({ roles }) => !roles.ownsAcls(spec))) {
      yield {
        path: [role, name],
        message: `needs ${name} servers that this cluster has founded`,
        hint: 'Remove it, or declare the role in the cluster that has the first servers.',
      };
    }
  }
}

function* checkGroups({ groups }: Oidc, { access }: ClusterSpec): Findings {
  const signingIn = OFFERING.filter(({ roles }) => roles.signsIn);
  for (const [group, names] of Object.entries(groups)) {
    for (const name of names) {
      const role = access?.roles[name];
      if (!role) {
        yield { path: [group], message: `names ${name}, which is no role`, hint: 'Declare it under access.roles.' };
      } else if (signingIn.every(({ roles }) => roles.policyOf(role) === undefined)) {
        const hint = `Give the role a policy for ${signingIn.map((one) => one.name).join(' or ')}.`;
        yield { path: [group], message: `names ${name}, which nobody can get by signing in`, hint };
      }
    }
  }
}

export const checkAccessRoles = (spec: ClusterSpec): Problem[] => [
  ...under(['access', 'roles'], checkRoles(spec)),
  ...(spec.access?.oidc ? under(['access', 'oidc', 'groups'], checkGroups(spec.access.oidc, spec)) : []),
];
