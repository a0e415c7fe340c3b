import { TAG } from '@drover/core';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { allow, iamArn, type PolicyScope } from './scope.ts';

/** Lets the network steps make and remove the roles of a cluster's groups, always under the boundary. */
export function manageNodeRoles(scope: PolicyScope): PolicyStatement[] {
  const role = [iamArn(scope, `role${scope.nodeRolePath}*`)];
  return [
    allow(['iam:CreateRole', 'iam:PutRolePermissionsBoundary', 'iam:PutRolePolicy', 'iam:AttachRolePolicy'], role, {
      StringEquals: { 'iam:PermissionsBoundary': scope.boundaryArn },
    }),
    allow(
      [
        'iam:DeleteRole',
        'iam:DeleteRolePolicy',
        'iam:DetachRolePolicy',
        'iam:GetRole',
        'iam:GetRolePolicy',
        'iam:ListAttachedRolePolicies',
        'iam:ListRolePolicies',
        'iam:TagRole',
      ],
      role,
    ),
    // A rotation gives a workload's role another external id.
    allow(['iam:UpdateAssumeRolePolicy'], role, { StringLike: { [`iam:ResourceTag/${TAG.part}`]: 'workloads/*' } }),
    allow(
      [
        'iam:AddRoleToInstanceProfile',
        'iam:CreateInstanceProfile',
        'iam:DeleteInstanceProfile',
        'iam:RemoveRoleFromInstanceProfile',
        'iam:TagInstanceProfile',
      ],
      [iamArn(scope, `instance-profile${scope.nodeRolePath}*`)],
    ),
  ];
}
