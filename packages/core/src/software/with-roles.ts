import type { ClusterSpec } from '../model/spec.ts';
import { declaredRoles, type RoleAccess } from './kit/role-access.ts';
import type { Software } from './kit/software.ts';
import { softwareIn } from './registry.ts';

export interface SoftwareWithRoles {
  readonly software: Software;
  readonly roles: RoleAccess;
}

/** Lists the software of a cluster in which the file may declare roles. */
export const softwareWithRoles = (spec: ClusterSpec): SoftwareWithRoles[] =>
  softwareIn(spec).flatMap((software) => {
    const { roles } = software.access;
    return roles?.ownsAcls(spec) ? [{ software, roles }] : [];
  });

/** Lists the software for which a role has a policy. */
export const softwareOfRole = (spec: ClusterSpec, role: string): SoftwareWithRoles[] =>
  softwareWithRoles(spec).filter(({ roles }) => declaredRoles(spec, roles).some(({ name }) => name === role));
