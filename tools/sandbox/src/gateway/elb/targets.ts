import { AwsError } from '../aws-error.ts';
import type { Params } from '../params.ts';
import { balancerArnOf, keepChecking } from './health-checks.ts';
import type { Elb, Target, TargetGroup } from './model.ts';

/** AWS waits out the whole delay. Here a drain ends once this has passed and the target has no connection left. */
const SHORTEST_DRAIN_SECONDS = 3;
const DEFAULT_DELAY_SECONDS = 300;

const HEALTH = {
  initial: ['Elb.InitialHealthChecking', 'Initial health checks in progress'],
  healthy: [],
  unhealthy: ['Target.FailedHealthChecks', 'Health checks failed'],
};

/** Gives the state, and its reason and description. */
async function stateOf(elb: Elb, arn: string, target: Target): Promise<string[]> {
  const { instances, loadBalancers, topology } = elb.ec2;
  const [instance, balancer] = [instances.get(target.id), loadBalancers.get(balancerArnOf(elb, arn) ?? '')];
  if (target.drainingSince)
    return ['draining', 'Target.DeregistrationInProgress', 'Target deregistration is in progress'];
  if (!balancer)
    return ['unused', 'Target.NotInUse', 'Target group is not configured to receive traffic from the load balancer'];
  if (instance?.state !== 'running')
    return ['unused', 'Target.InvalidState', `Target is in the ${instance?.state} state`];
  const subnets = (await topology.list('subnet')).filter(({ subnetId }) => balancer.subnetIds.includes(subnetId));
  if (!subnets.some(({ availabilityZone }) => availabilityZone === instance.zone))
    return ['unused', 'Target.NotInUse', 'Target is in an Availability Zone that is not enabled for the load balancer'];
  return [target.health, ...HEALTH[target.health]];
}

async function drain({ ec2 }: Elb, { attributes, targets }: TargetGroup, key: string, target: Target): Promise<void> {
  const delay = Number(attributes.get('deregistration_delay.timeout_seconds') ?? DEFAULT_DELAY_SECONDS);
  for (let waited = 0; waited < delay && (waited < SHORTEST_DRAIN_SECONDS || target.connections.size > 0); waited++)
    await ec2.background.wait(1);
  if (targets.get(key) !== target) return;
  targets.delete(key);
  if (attributes.get('deregistration_delay.connection_termination.enabled') === 'true')
    for (const socket of target.connections) socket.destroy();
}

type Action = (
  elb: Elb,
  arn: string,
  group: TargetGroup,
  named: [key: string, id: string, port: number][],
) => Promise<object> | object;

const ACTIONS: Readonly<Record<string, Action | undefined>> = {
  RegisterTargets(elb, arn, group, named) {
    const unfit = named
      .map(([, id]) => id)
      .filter((id) => id.startsWith('i-') && elb.ec2.instances.get(id)?.state !== 'running');
    if (unfit.length > 0) {
      const message = `The following targets are not in a running state and cannot be registered: ${unfit.join()}`;
      throw new AwsError('InvalidTarget', message);
    }
    for (const [key, id, port] of named) {
      const known = group.targets.get(key);
      if (known && !known.drainingSince) continue;
      const target: Target = { id, port, health: 'initial', connections: known?.connections ?? new Set() };
      group.targets.set(key, target);
      elb.ec2.background.detach(key, keepChecking(elb, arn, group, target));
    }
    return {};
  },

  DeregisterTargets(elb, _, group, named) {
    const unknown = named.filter(([key]) => !group.targets.has(key)).map(([key]) => key);
    if (unknown.length > 0)
      throw new AwsError('InvalidTarget', `The following targets are not registered: ${unknown.join()}`);
    for (const [key] of named) {
      const target = group.targets.get(key);
      if (!target || target.drainingSince) continue;
      target.drainingSince = Date.now();
      elb.ec2.background.detach(key, drain(elb, group, key, target));
    }
    return {};
  },

  async DescribeTargetHealth(elb, arn, { targets }, named) {
    const listed = [...targets].filter(([key]) => named.length === 0 || named.some(([one]) => one === key));
    const descriptions = listed.map(async ([, target]) => {
      const [State, Reason, Description] = await stateOf(elb, arn, target);
      return { Target: { Id: target.id, Port: target.port }, TargetHealth: { State, Reason, Description } };
    });
    return { TargetHealthDescriptions: await Promise.all(descriptions) };
  },
};

/** Undefined for a call that is not about targets. */
export async function targetCall(elb: Elb, action: string, params: Params): Promise<object | undefined> {
  const act = ACTIONS[action];
  if (!act) return undefined;
  const arn = params.required('TargetGroupArn');
  const group = elb.targetGroups.get(arn);
  if (!group) throw new AwsError('TargetGroupNotFound', `Target groups '${arn}' not found`);
  const named = params.items('Targets.member').map((target): [string, string, number] => {
    const [id, port] = [target.required('Id'), target.integer('Port') ?? group.port];
    return [`${id}:${port}`, id, port];
  });
  return act(elb, arn, group, named);
}
