import * as sdk from '@aws-sdk/client-iam';
import { bindCalls, type Calls, type Sender } from './calls.ts';

export type { InstanceProfile } from '@aws-sdk/client-iam';

const COMMANDS = {
  AddRoleToInstanceProfile: sdk.AddRoleToInstanceProfileCommand,
  AttachRolePolicy: sdk.AttachRolePolicyCommand,
  CreateInstanceProfile: sdk.CreateInstanceProfileCommand,
  CreateRole: sdk.CreateRoleCommand,
  DeleteInstanceProfile: sdk.DeleteInstanceProfileCommand,
  DeleteRole: sdk.DeleteRoleCommand,
  DeleteRolePolicy: sdk.DeleteRolePolicyCommand,
  DetachRolePolicy: sdk.DetachRolePolicyCommand,
  GetInstanceProfile: sdk.GetInstanceProfileCommand,
  GetPolicy: sdk.GetPolicyCommand,
  GetRole: sdk.GetRoleCommand,
  GetRolePolicy: sdk.GetRolePolicyCommand,
  ListAttachedRolePolicies: sdk.ListAttachedRolePoliciesCommand,
  ListInstanceProfiles: sdk.ListInstanceProfilesCommand,
  ListRolePolicies: sdk.ListRolePoliciesCommand,
  ListRoles: sdk.ListRolesCommand,
  PutRolePermissionsBoundary: sdk.PutRolePermissionsBoundaryCommand,
  PutRolePolicy: sdk.PutRolePolicyCommand,
  RemoveRoleFromInstanceProfile: sdk.RemoveRoleFromInstanceProfileCommand,
  UpdateAssumeRolePolicy: sdk.UpdateAssumeRolePolicyCommand,
};

export type Iam = Calls<typeof COMMANDS>;

export const iamCalls = (client: Sender): Iam => bindCalls(client, COMMANDS);
