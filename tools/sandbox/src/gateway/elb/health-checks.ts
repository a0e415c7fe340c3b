import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { connect } from 'node:tls';
import { letsIn } from '../ec2/reachability.ts';
import type { Elb, Target, TargetGroup } from './model.ts';

/** Checks come every second whatever the target group says, so that a test does not take AWS's minutes. */
const INTERVAL_SECONDS = 1;
const THRESHOLD = 2;
const TIMEOUT_MS = 5_000;

export const balancerArnOf = ({ listeners }: Elb, arn: string): string | undefined =>
  listeners.find(({ targetGroupArn }) => targetGroupArn === arn)?.balancerArn;

async function answers(socket: Socket, { protocol, path }: TargetGroup['check']): Promise<boolean> {
  if (!protocol.startsWith('HTTP')) return true;
  // A load balancer does not verify its targets' certificates.
  const createConnection = () => (protocol === 'HTTPS' ? connect({ socket, rejectUnauthorized: false }) : socket);
  const headers = { host: `${socket.localAddress}:${socket.remotePort}`, 'user-agent': 'ELB-HealthChecker/2.0' };
  const request = get({ path, headers, createConnection, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const [{ statusCode = 0 }] = (await once(
    request.on('error', () => undefined),
    'response',
  )) as [IncomingMessage];
  return statusCode >= 200 && statusCode < 400;
}

/** Where hosts run no real programs, a target passes if it is up and its security groups let the balancer in. */
async function passes(elb: Elb, balancerArn: string, { check }: TargetGroup, target: Target): Promise<boolean> {
  const { ec2 } = elb;
  const [instance, balancer] = [ec2.instances.get(target.id), ec2.loadBalancers.get(balancerArn)];
  if (instance?.state !== 'running' || !balancer) return false;
  const [port, card] = [Number(check.port) || target.port, elb.interfaces.get(balancerArn)];
  if (!card) return ec2.hosts().isUp(target.id) && letsIn(ec2.topology, instance.groupIds, port, balancer);
  const socket = (await card.connect(instance.privateIp, port)).on('error', () => undefined);
  return answers(socket, check).finally(() => socket.destroy());
}

/** Checks a target for as long as it is registered. */
export async function keepChecking(elb: Elb, arn: string, group: TargetGroup, target: Target): Promise<void> {
  let results: boolean[] = [];
  while (group.targets.get(`${target.id}:${target.port}`) === target && target.drainingSince === undefined) {
    const balancerArn = balancerArnOf(elb, arn);
    if (balancerArn) {
      const passed = await passes(elb, balancerArn, group, target).catch(() => false);
      results = [passed, ...results].slice(0, THRESHOLD);
      const agree = results.length === THRESHOLD && results.every((one) => one === passed);
      if (agree) target.health = passed ? 'healthy' : 'unhealthy';
    }
    await elb.ec2.background.wait(INTERVAL_SECONDS);
  }
}
