import * as sdk from '@aws-sdk/client-elastic-load-balancing-v2';
import { bindCalls, type Calls, type Sender } from './calls.ts';

export type { Listener, LoadBalancer, TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';

const COMMANDS = {
  CreateListener: sdk.CreateListenerCommand,
  CreateLoadBalancer: sdk.CreateLoadBalancerCommand,
  CreateTargetGroup: sdk.CreateTargetGroupCommand,
  DeleteListener: sdk.DeleteListenerCommand,
  DeleteLoadBalancer: sdk.DeleteLoadBalancerCommand,
  DeleteTargetGroup: sdk.DeleteTargetGroupCommand,
  DeregisterTargets: sdk.DeregisterTargetsCommand,
  DescribeListeners: sdk.DescribeListenersCommand,
  DescribeLoadBalancers: sdk.DescribeLoadBalancersCommand,
  DescribeTags: sdk.DescribeTagsCommand,
  DescribeTargetGroups: sdk.DescribeTargetGroupsCommand,
  DescribeTargetHealth: sdk.DescribeTargetHealthCommand,
  ModifyListener: sdk.ModifyListenerCommand,
  ModifyTargetGroup: sdk.ModifyTargetGroupCommand,
  ModifyTargetGroupAttributes: sdk.ModifyTargetGroupAttributesCommand,
  RegisterTargets: sdk.RegisterTargetsCommand,
  SetSecurityGroups: sdk.SetSecurityGroupsCommand,
  SetSubnets: sdk.SetSubnetsCommand,
};

export type Elb = Calls<typeof COMMANDS>;

export const elbCalls = (client: Sender): Elb => bindCalls(client, COMMANDS);
